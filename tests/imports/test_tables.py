import functools
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from apps.imports.readers.texts import Text
from tests.imports.files import TALK, csv_of, load, n8n_rows, own_rows, stored, zip_of
from tests.support import catch_up, sets, tables_holding, work

WANTED = {"111": [TALK[0][2], TALK[1][2]], "-222": ["hi"]}
N8N, OWN = csv_of(n8n_rows()), csv_of(own_rows())
PLAIN_TABS = "".join(f"{row['id']}\t{row['session_id']}\t{json.dumps(row['message'])}\n" for row in n8n_rows())
VECTORS = [
    {
        "id": 1,
        "content": "Refunds take five days.",
        "metadata": {"title": "Refunds", "loc": {"pageNumber": 3}},
        "embedding": [0.1, 0.2],
    },
    {"id": 2, "content": "Always greet by name.", "metadata": {"source": "blob"}, "embedding": [0.3, 0.4]},
]


def wrapped(row):
    return row | {
        "message": {
            "type": row["message"]["type"],
            "data": {"content": [{"type": "text", "text": row["message"]["content"]}]},
        }
    }


SAVED = {
    "n8n": N8N,
    "excel": ("sep=;\r\n" + csv_of(n8n_rows(), delimiter=";")).encode("utf-8-sig"),
    "unicode text": csv_of(own_rows(), delimiter="\t").encode("utf-16"),
    "title and gaps": 'Chats, "May\n\n,,\n' + OWN.replace("\r\n", "\r\n,,\r\n\r\n"),
    "capitals": OWN.replace("session_id,role,content", " Session ID ,ROLE,Content").replace(",user,", ",User,"),
    "old mac": OWN.replace("\r\n", "\r"),
    "no header": N8N.partition("\n")[2],
    "own without header": OWN.partition("\n")[2],
    "pgadmin": csv_of(n8n_rows(), escapechar="'", doublequote=False, quoting=1),
    "mysql": csv_of(n8n_rows(), escapechar="\\", doublequote=False, quoting=1),
    "copy": PLAIN_TABS.replace("\\", "\\\\"),
    "clipboard": PLAIN_TABS,
    "latest first": csv_of(n8n_rows()[::-1]),
    "with vectors": csv_of([row | {"embedding": [0.1]} for row in own_rows()]),
    "with a total": OWN + "Итого строк: 3",
    "as decimals": OWN.replace("111,", "111.0,"),
    "json": json.dumps(n8n_rows()),
    "dbeaver": json.dumps(
        {"select * from public.messages": [r | {"message": json.dumps(r["message"])} for r in n8n_rows()]}
    ),
    "a table named messages": json.dumps({"messages": own_rows()}),
    "phpmyadmin": json.dumps([{"type": "header"}, {"type": "table", "name": "chats", "data": own_rows()}]),
    "n8n items": json.dumps([{"json": row} for row in n8n_rows()]),
    "lines": "\n\n".join(map(json.dumps, map(wrapped, n8n_rows()))),
    "zipped": zip_of({"table.csv": N8N}),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(bot, content):
    state = load(bot, content if isinstance(content, bytes) else content.encode(), "table")
    assert (state["error"], state["kind"], stored(bot)) == ("", "sessions", WANTED)


def test_windows_russian_is_found_far_into_a_file(bot):
    load(
        bot, csv_of(own_rows([("a", "human", "x" * 300_000), ("b", "human", "Привет, мир")])).encode("cp1251"), "t.csv"
    )
    assert stored(bot)["b"] == ["Привет, мир"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_letter_that_the_sample_cuts_in_half_does_not_hide_the_encoding(encoding):
    for shift in range(4):
        words = "x" * shift + "1,Привет! Как дела у вашей собаки\n" * 7000
        content = (words + "😀" * 50_000).encode(encoding)
        assert Text("t.csv", len(content), functools.partial(io.BytesIO, content)).head.startswith(words)


def test_a_session_continues_and_its_history_counts_as_answered(keeper, model):
    talk = [
        ("s", "system", "secret"),
        ("s", "human", "Name=Rex"),
        ("s", "tool", "42"),
        ("s", "ai", "Noted"),
        ("s", "human", "bye"),
    ]
    assert load(keeper, csv_of(n8n_rows(talk)).encode(), "t.csv")["skipped"] == 2
    assert model.seen("reply") == []
    keeper.talk("again")
    sent = [(one["role"], one["content"]) for one in model.seen("reply")[0].dialog]
    assert sent == [("user", "Name=Rex"), ("assistant", "Noted"), ("user", "bye\n\nagain")]
    assert keeper.entry("Name", chat="s")["value"] == "Rex"


def test_sessions_become_telegram_chats_that_are_not_written_to(bot, model, clock):
    bot.schedule("Daily", chat=None, repeat="daily", time="08:00")
    load(bot, csv_of(n8n_rows([*TALK, ("web-1", "human", "hello")])).encode(), "t.csv", sessions_as="telegram")
    kinds = {chat["external_id"]: (chat["channel"], chat["is_group"]) for chat in bot.chats()}
    assert kinds == {"111": ("telegram", False), "-222": ("telegram", True), "web-1": ("http", False)}
    bot.due()
    clock.forward(days=1)
    assert (bot.due(), bot.account.sent) == ([], [])
    bot.ask("я вернулся", chat=111)
    assert TALK[1][2] in model.seen("reply")[0].text
    clock.set(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}")  # A chat wakes by the database's clock.
    bot.schedule("Latest", chat=None, at=(clock() + timedelta(minutes=1)).isoformat())
    clock.forward(minutes=2)
    assert (111, "Latest") in bot.due()


def test_history_joins_only_an_empty_chat_or_its_own_beginning(bot, owner):
    bot.talk("hi", session="-222")
    first = load(bot, N8N.encode(), "t.csv")
    outcomes = {
        one["external_id"]: one["outcome"] for one in owner.call("GET", f"imports/{first['id']}/chats/")["results"]
    }
    assert (first["messages"], outcomes) == (2, {"111": "stored", "-222": "occupied"})
    newer = [*TALK, ("111", "human", "more")]
    assert [load(bot, csv_of(own_rows(talk)).encode(), "t.csv")["messages"] for talk in (TALK, newer, newer)] == [
        0,
        1,
        0,
    ]
    bot.talk("live", session="111")
    assert load(bot, csv_of(own_rows([*newer, ("111", "ai", "late")])).encode(), "t.csv")["messages"] == 0
    assert stored(bot) == {"111": [*WANTED["111"], "more", "live", "re: more\n\nlive"], "-222": ["hi", "re: hi"]}


def test_deleting_a_table_leaves_what_was_said_since(keeper, owner):
    state = load(
        keeper,
        csv_of(n8n_rows([("s", "human", "Name=Zanzibar"), ("t", "human", "hi"), ("s", "ai", "ok")])).encode(),
        "t.csv",
    )
    keeper.talk("Food=fish")
    owner.call("DELETE", f"imports/{state['id']}/")
    assert (stored(keeper), tables_holding("Zanzibar")) == ({"s": ["Food=fish", "re: Food=fish"]}, [])
    assert (keeper.entry("Food", chat="s")["value"], keeper.talk("hi")) == ("fish", "re: hi")


def test_deleting_a_table_leaves_the_part_of_a_fact_that_a_later_message_supports(keeper, owner, model):
    state = load(keeper, csv_of(n8n_rows([("s", "human", "Food=porridge"), ("s", "ai", "ok")])).encode(), "t.csv")
    keeper.talk("hi")
    model.next("memory", sets("Food", "porridge, fish"))
    keeper.talk("He ate fish too")
    assert keeper.sources("s")["Food"] == ["Food=porridge", "He ate fish too"]
    owner.call("DELETE", f"imports/{state['id']}/")
    assert (keeper.entry("Food", chat="s")["value"], keeper.sources("s")["Food"]) == ("fish", ["He ate fish too"])


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2024-03-05 12:30:00",
            "2024-03-05 09:30:00.000+00",
            "2024-03-05 10:30:00.000 +0100",
            "05.03.2024 12:30",
            "5 мар. 2024 г., 12:30",
        ),
        *(
            "3/5/2024 12:30 PM",
            "1709631000",
            "1709631000000",
            "45356,5208333",
            "Tue Mar 05 2024 12:30:00 GMT+0300 (MSK)",
        ),
    ],
)
def test_times_and_metadata_are_kept(bot, written):
    bot.change(time_zone="Europe/Moscow")
    load(bot, csv_of([own_rows()[0] | {"created_at": written, "metadata": {"lang": "ru"}}]).encode(), "t.csv")
    assert [(one["sent_at"], one["metadata"]) for one in bot.messages(111)] == [
        ("2024-03-05T09:30:00Z", {"lang": "ru"})
    ]


def test_another_row_tells_the_day_from_the_month_and_times_give_the_order(bot):
    rows = [row | {"created_at": day} for row, day in zip(own_rows()[1::-1], ("04/03/2024", "25/02/2024"), strict=True)]
    load(bot, csv_of(rows).encode(), "t.csv")
    assert [(one["role"], one["sent_at"][:10]) for one in bot.messages(111)] == [
        ("user", "2024-02-25"),
        ("assistant", "2024-03-04"),
    ]


@pytest.mark.parametrize(
    ("content", "code", "where"),
    [
        ("name,age\nAnna,3", "table_columns", ""),
        ("role,content,metadata\nuser,hi,", "table_columns", ""),
        ("session_id,role,content\n", "table_empty", ""),
        (N8N[:-20], "table_open_quote", "#4"),
        (OWN + "1,user,one, two", "table_bad_row", "#5"),
        (N8N + "4,1,{broken", "table_bad_row", "#5"),
        (OWN + ",user,hi", "table_no_session", "#5"),
        ("session_id,content,embedding\n1,private,[0.1]", "table_role", "#2"),
        (OWN + "1,wizard,hi", "table_role", "wizard"),
        (OWN + "1.11E+08,user,hi", "table_rounded_id", "1.11E+08"),
        ("session_id,role,content,created_at\n1,user,hi,03/04/2024", "table_dates", ""),
        ("session_id,role,content,created_at\n1,user,hi,soon", "table_dates", "soon"),
        (json.dumps([*own_rows(), 5]), "table_bad_row", "#4"),
        (json.dumps(own_rows())[:-5], "export_not_json", ""),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_table_is_explained_and_refuses_store(bot, content, code, where):
    state = load(bot, content.encode(), "t.csv")
    assert (state["code"], where in state["error"], bot.chats()) == (code, True, [])


@pytest.mark.parametrize("content", [csv_of(VECTORS), json.dumps(VECTORS)], ids=["csv", "json"])
def test_a_vector_table_becomes_passages_that_are_embedded_anew(bot, model, content):
    assert [load(bot, content.encode(), "documents")["messages"] for _ in range(2)] == [2, 0]
    catch_up()
    bot.ask("how long do refunds take?")
    assert "[documents, page 3, Refunds]\nRefunds take five days." in model.seen("reply")[0].system
    assert (
        "Refunds\nRefunds take five days." in model.seen("embedding")[0].body["input"],
        len(bot.listed("documents")),
    ) == (True, 1)


@pytest.mark.parametrize("kind", ["rules", "passages"])
def test_knowledge_stays_while_any_import_holds_it(bot, owner, kind):
    first, second = (load(bot, csv_of(rows).encode(), "d.csv", rows_as=kind) for rows in (VECTORS, VECTORS[:1]))
    assert kind == "passages" or sorted(rule["title"] for rule in bot.listed("rules")) == [
        "Always greet by name.",
        "Refunds",
    ]
    owner.call("DELETE", f"imports/{first['id']}/")
    assert (tables_holding("greet"), tables_holding("five days")) == ([], [f"knowledge_{kind[:-1]}"])
    owner.call("DELETE", f"imports/{second['id']}/")
    work(retries=1)
    assert (tables_holding("five days"), bot.listed("documents")) == ([], [])


def test_rules_that_do_not_fit_are_refused_whole(bot):
    state = load(bot, csv_of([VECTORS[0], VECTORS[1] | {"content": "x" * 4001}]).encode(), "d.csv", rows_as="rules")
    assert (state["code"], bot.listed("rules")) == ("table_long_rule", [])


def test_a_table_with_the_latest_first_keeps_each_question_before_its_answer(bot):
    rows = own_rows([("s", ("human", "ai")[n % 2], str(n)) for n in range(4)])
    load(
        bot,
        csv_of([row | {"created_at": f"2024-01-0{1 + n // 2}"} for n, row in enumerate(rows)][::-1]).encode(),
        "t.csv",
    )
    assert stored(bot) == {"s": [*"0123"]}
