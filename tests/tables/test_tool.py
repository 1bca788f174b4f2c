import pytest

from apps.knowledge.models import Document
from apps.tables import storing
from tests.assistant.test_queries import statements_of
from tests.fakes.provider import Fail, use
from tests.privacy.test_retention import pass_time
from tests.support import rows, tables_holding, work
from tests.tables.files import xlsx

ROWS = [["Dog", "Kilos"], *([f"Dog number {n}", n] for n in range(1, 200)), ["Zephyr", 200], ["Total", 20100]]
DOGS = "".join(f"{name},{kilos}\n" for name, kilos in ROWS).encode()
SUM = {"calculate": "sum", "of": "Kilos"}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(storing, "ROWS_IN_A_CHUNK", 7)


def query(bot, model, *, chat=1, reply="Done.", **arguments):
    model.next("reply", use("query_table", **arguments), reply)
    assert bot.ask("How much?", chat=chat) == reply
    return model.seen("reply")[-1].results[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dogs.csv", DOGS),
        ("dogs.xlsx", xlsx(ROWS)),
        ("dogs.md", b"Dog|Kilos\n-|-\n" + DOGS[10:].replace(b",", b"|")),
        (
            "dogs.html",
            b"<table><tr><th>Dog<th>Kilos<tr><td>"
            + DOGS[10:].replace(b",", b"<td>").replace(b"\n", b"<tr><td>")
            + b"</table>",
        ),
    ],
    ids=["csv", "xlsx", "markdown", "html"],
)
def test_a_large_table_is_summed_by_code_without_its_total(bot, model, name, content):
    bot.upload(name, content)
    result = query(bot, model, **SUM)
    assert ("200 of 200 rows" in result, result.endswith("sum of “Kilos”: 20100")) == (True, True)
    asked = model.seen("reply")[0]
    assert f"[{name}] 200 rows: Dog | Kilos" in asked.system
    assert "only some rows" in asked.system
    assert not any(word in str(asked.tools) for word in ("$ref", "$defs", "anyOf", "'default'", "maxLength", "title"))
    assert bot.trace()["tool_calls"][0]["result"] == result


def test_the_tool_comes_and_goes_with_the_table_and_the_plan(bot, owner, model):
    bot.upload("few.csv", b"Dog,Kilos\nRex,5\nBim,6")
    bot.ask("hi")
    document = bot.upload("dogs.csv", DOGS)
    bot.ask("hi")
    owner.set_plan("free")
    bot.ask("hi")
    owner.set_plan("plus")
    owner.api("DELETE", f"documents/{document['id']}/")
    bot.ask("hi")
    seen = [([*call.tools], "TABLES" in call.system) for call in model.seen("reply")]
    assert seen == [([], False), (["query_table"], True), ([], False), ([], False)]
    assert not tables_holding("Zephyr")


def test_a_small_table_costs_no_query(owner):
    counts = []
    for name, content in (("few.txt", b"Rex weighs 5"), ("few.csv", b"Dog,Kilos\nRex,5\nBim,6")):
        bot = owner.bot()
        bot.upload(name, content)
        bot.ask("hi")
        bot.write("hi")
        counts.append(len(statements_of(lambda: work("turn"))))
    assert counts[0] == counts[1]


def test_a_model_without_tools_is_told_that_it_sees_a_part(bot, model):
    bot.upload("dogs.csv", DOGS)
    model.next("reply", Fail(400, {"message": "This model does not support tools"}), "Some.")
    assert bot.ask("How many dogs?") == "Some."
    assert "say that you see only a part" in model.seen("reply")[-1].system


def test_a_table_is_named_by_its_code_or_its_name(bot, model):
    bot.upload("dogs.csv", DOGS)
    bot.upload("Кошки.csv", DOGS.replace(b"Dog", b"Cat"))
    refusal = query(bot, model, **SUM)
    assert refusal.startswith("Error: Several tables fit.")
    assert query(bot, model, table=refusal.split("\n")[-1].split()[0], **SUM).startswith("dogs.csv")
    assert query(bot, model, table="кошка", **SUM).startswith("Кошки.csv")
    assert "where.0.test: Input should be 'contains'" in query(bot, model, where=[{"column": "Dog", "test": "?"}])


@pytest.mark.parametrize(
    "call",
    [
        'query_table(where=[{"column": "Dog", "test": "filled", "value": null}], descending=true, limit=1)',
        use("query_table", where={"column": "Kilos", "test": ">", "value": 199}),
        use("query_table", where='[{"column": "Kilos", "test": ">", "value": 199}]'),
    ],
    ids=["text", "one condition", "a string"],
)
def test_a_loosely_written_query_is_run(bot, model, call):
    bot.upload("dogs.csv", DOGS)
    model.next("reply", call, "Zephyr.")
    bot.ask("Which dog is heaviest?")
    assert model.seen("reply")[-1].results[0].endswith("Dog | Kilos\nZephyr | 200")


def test_a_forgotten_document_takes_an_unfinished_reply_made_of_its_table(bot, model):
    bot.send_file("dogs.csv", DOGS)
    told = 'The heaviest weighs a fifth of a ton.\nquery_table(calculate="count")'
    model.next("reply", use("query_table", calculate="max", of="Kilos"), told, *[Fail(400, {"message": "No"})] * 2)
    assert "fifth of a ton" in bot.ask("How much?")
    bot.ask("/forget the dogs spreadsheet")
    bot.ask("hi")
    assert "fifth of a ton" not in model.seen("reply")[-1].text


def test_two_versions_of_a_sent_table_can_be_told_apart(bot, model):
    bot.send_file("dogs.csv", DOGS)
    rows(Document).update(created_at="2024-03-23T09:05Z")
    bot.send_file("dogs.csv", DOGS.replace(b"Zephyr,200\n", b""))
    bot.ask("How many dogs?")
    assert "[dogs.csv] (sent 2024-03-23 09:05 UTC) 200 rows" in model.seen("reply")[-1].system


def test_a_chats_table_is_seen_only_there(bot, owner, model):
    assert bot.send_file("dogs.csv", DOGS) == "I have read “dogs.csv”. Ask me about it."
    assert "20100" in query(bot, model, **SUM)
    code = model.seen("reply")[0].system.split("<tables>\n")[1].split()[0]
    bot.ask("hi", chat=2)
    assert not model.seen("reply")[-1].tools
    bot.upload("cats.csv", DOGS.replace(b"Dog", b"Cat"))
    other = owner.bot()
    other.upload("cats.csv", DOGS.replace(b"Dog", b"Cat"))
    for result in (query(bot, model, chat=2, table=code), query(other, model, table=code)):
        assert ("no such table" in result, "dogs.csv" in result) == (True, False)


def test_whoever_sent_a_workbook_is_told_what_was_hidden(bot, owner):
    content = xlsx(
        [["Item", "Cost", "Price"], ["Lead", 777, 5]], lambda sheet: sheet.column_dimensions.group("B", hidden=True)
    )
    document = bot.upload("goods.xlsx", content)
    assert document["omitted"] == {"columns": 1}
    assert "Left out: hidden columns (1)." in owner.browser().get(f"/documents/{document['id']}/").text
    assert bot.send_file("goods.xlsx", content).endswith("Left out: hidden columns (1).")
    assert not tables_holding("| 777")


@pytest.fixture
def sent(bot, model):
    bot.send_file("dogs.csv", DOGS)
    query(bot, model, calculate="max", of="Kilos", reply="The heaviest weighs a fifth of a ton.")
    return bot


def test_a_chats_table_is_exported(sent):
    [table] = sent.in_chat("GET", "export/")["chats"][0]["documents"][0]["tables"]
    assert (table["columns"], len(table["rows"])) == (["Dog", "Kilos"], 201)


def test_a_forgotten_row_leaves_the_table(sent, model):
    sent.ask("/forget Zephyr")
    assert not tables_holding("Zephyr")
    assert query(sent, model, **SUM).endswith(": 19900")
    assert "fifth of a ton" not in model.seen("reply")[-1].text
    assert "199 rows: Dog" in model.seen("reply")[-1].system


def test_a_forgotten_row_leaves_a_small_table_whole(bot, model):
    bot.send_file("few.csv", b"Dog,Price,Owner\nRex,5 rub.,Ann\nZephyr,6 rub.,Quentin\nBim,7 rub.,Bob")
    bot.ask("/forget Zephyr")
    bot.ask("Who owns Rex?")
    assert "Rex | 5 rub. | Ann\nBim | 7 rub. | Bob" in model.seen("reply")[-1].system
    assert not tables_holding("Quentin")


def test_a_forgotten_document_takes_its_table_and_the_replies_made_of_it(sent, model):
    sent.ask("/forget the dogs spreadsheet")
    assert not tables_holding("Zephyr")
    sent.ask("hi")
    assert "fifth of a ton" not in model.seen("reply")[-1].text


def test_a_table_and_its_results_expire_with_the_message_that_brought_it(bot, model):
    bot.change(keep_messages_days=30)
    bot.send_file("dogs.csv", DOGS)
    pass_time(20)
    assert "Zephyr" in query(bot, model, calculate="max", of="Kilos")
    pass_time(20)
    assert not tables_holding("Zephyr")


def test_a_table_is_erased_with_its_chat(sent):
    sent.in_chat("DELETE")
    work()
    assert not tables_holding("Zephyr")


def test_a_small_table_is_not_split_between_passages(bot, model):
    table = "Dog|Kilos\n-|-\n" + "".join(f"Dog number {n}|{n}\n" for n in range(20))
    bot.upload("care.md", f"{'Feed them well. ' * 65}\n\n{table}".encode())
    bot.ask("hi")
    assert not model.seen("reply")[0].tools


def test_a_specialist_is_told_that_it_sees_a_part_of_its_table(owner, model):
    expert = owner.bot(name="Vet")
    expert.upload("dogs.csv", DOGS)
    bot = owner.bot(tools=["specialists"])
    owner.call("PUT", f"bots/{bot.id}/specialists/", {"specialists": [{"bot_id": expert.id, "description": "Dogs"}]})
    model.next("reply", use("ask_specialist", specialist="Vet", question="Which dog is heaviest?"), "Zephyr.", "Done.")
    bot.ask("Which dog is heaviest?")
    assert "say that you see only a part" in model.seen("reply")[1].system
