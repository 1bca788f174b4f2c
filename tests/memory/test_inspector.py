import pytest

from apps.memory.models import Overview
from tests.fakes.provider import Fail
from tests.support import at_once, days_ago, meanwhile, rows, sets, tables_holding, work


def change(bot, label, **values):
    return bot.owner.api("PATCH", f"entries/{bot.entry(label)['id']}/", values)


def timeline(bot):
    versions = bot.in_chat("GET", "memory/versions/")["results"]
    return [(v["author"], [(c["label"], c["old"], c["new"]) for c in v["changes"]]) for v in versions]


def test_timeline_shows_each_change_with_its_author(keeper):
    keeper.ask("Name=Rex")
    keeper.ask("Name=Max")
    change(keeper, "Name", value="Maximus")
    keeper.owner.call("DELETE", f"entries/{keeper.entry('Name')['id']}/")
    assert timeline(keeper) == [
        ("model", [("Name", "", "Rex")]),
        ("model", [("Name", "Rex", "Max")]),
        ("member", [("Name", "Max", "Maximus")]),
        ("member", [("Name", "Maximus", "")]),
    ]
    second_page = keeper.owner.call("GET", keeper.in_chat("GET", "memory/versions/?limit=1")["next"])
    assert (
        second_page["results"][0]["changes"][0] | {"old": "Rex", "source_seqs": [3]}
        == second_page["results"][0]["changes"][0]
    )


def test_rollback_restores_values_with_their_sources_and_can_be_undone(keeper):
    keeper.ask("Name=Rex")
    keeper.ask("Name=Max")
    keeper.ask("Food=fish")
    before = keeper.sources()
    memory = keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    assert (memory["text"], memory["version"]) == ("Name: Rex\nFood: —\nFears: —", 4)
    assert (keeper.sources(), keeper.entry("Name")["edited_by"]) == ({"Name": ["Name=Rex"]}, None)
    keeper.in_chat("POST", "memory/rollback/", {"to": 3})
    assert keeper.sources() == before


def test_rollback_leaves_pinned_entries_and_brings_nothing_forgotten_back(keeper):
    for text in ("Name=Rex", "Fears=thunder", "Name=Max", "/forget thunder"):
        keeper.ask(text)
    change(keeper, "Name", pinned=True)
    assert keeper.in_chat("POST", "memory/rollback/", {"to": 2})["text"] == "Name: Max\nFood: —\nFears: —"
    assert "thunder" not in str(timeline(keeper))


def test_rollback_to_a_version_that_never_was_is_refused(keeper):
    keeper.ask("Name=Rex")
    refused = keeper.owner.api("POST", f"chats/{keeper.chat()['id']}/memory/rollback/", {"to": 7})
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["to"])


def test_model_can_neither_change_nor_remove_a_pinned_entry(keeper, model):
    keeper.ask("Name=Rex")
    change(keeper, "Name", pinned=True)
    model.next("memory", {"set": [], "remove": [{"label": "Name", "sources": [1]}]})
    keeper.ask("that is wrong")
    keeper.ask("Name=Max")
    assert keeper.entry("Name")["value"] == "Rex"
    assert "Name (pinned" in model.seen("memory")[-1].last
    change(keeper, "Name", pinned=False)
    keeper.ask("Name=Max")
    assert keeper.entry("Name")["value"] == "Max"


def test_pin_holds_against_an_update_that_is_already_running(keeper, model):
    keeper.ask("Name=Rex")
    model.next("memory", meanwhile(lambda: change(keeper, "Name", pinned=True), sets("Name", "Max")))
    keeper.ask("Name=Max")
    assert keeper.entry("Name")["value"] == "Rex"


def test_pinned_entry_is_not_offered_for_shortening(keeper, model):
    keeper.ask("Name=" + "Rex " * 600)
    change(keeper, "Name", pinned=True)
    model.next("compaction", {"shortened": [{"id": 1, "value": "fish", "absorbs": []}]})
    keeper.ask("Food=" + "fish " * 400)
    assert (len(keeper.entry("Name")["value"]), keeper.entry("Food")["value"]) == (2399, "fish")


def test_user_can_still_have_a_pinned_fact_forgotten(keeper):
    keeper.ask("Fears=thunder")
    change(keeper, "Fears", pinned=True)
    keeper.ask("/forget thunder")
    assert keeper.memory()["entries"] == []
    assert "memory_overview" not in tables_holding("thunder")


def test_of_two_edits_from_one_version_only_one_is_saved(keeper):
    keeper.ask("Name=Rex")
    statuses = at_once(lambda name: change(keeper, "Name", value=name, seen_version=1).status_code, ["Max", "Bob"])
    assert sorted(statuses) == [200, 409]
    assert keeper.entry("Name")["value"] == ["Max", "Bob"][statuses.index(200)]


def test_change_elsewhere_is_a_conflict_only_for_what_covers_the_whole_memory(keeper):
    keeper.ask("Name=Rex")
    keeper.ask("Food=fish")
    path = f"chats/{keeper.chat()['id']}/memory/"
    assert keeper.owner.api("PUT", path, {"text": "Name: Bob", "seen_version": 1}).status_code == 409
    assert keeper.owner.api("POST", f"{path}rollback/", {"to": 0, "seen_version": 1}).status_code == 409
    assert keeper.owner.api("DELETE", f"entries/{keeper.entry('Food')['id']}/?seen_version=1").status_code == 409
    assert change(keeper, "Food", pinned=True, seen_version=1).status_code == 409
    assert change(keeper, "Name", value="Max", seen_version=1).status_code == 200


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"label": "x" * 61}, "label"),
        ({"label": ":"}, "label"),
        ({"value": "я" * 4001}, "value"),
        ({"day": "2999-01-01"}, "day"),
        ({"subject_id": "00000000-0000-0000-0000-000000000001"}, "subject_id"),
    ],
    ids=range(5),
)
def test_bad_entry_is_refused_by_its_field(keeper, body, field):
    keeper.ask("hi")
    path = f"chats/{keeper.chat()['id']}/memory/entries/"
    refused = keeper.owner.api("POST", path, {"label": "Name", "value": "Rex"} | body)
    assert (refused.status_code, list(refused.json()["fields"]), keeper.memory()["version"]) == (400, [field], 0)


def test_on_free_an_entry_can_be_deleted_but_not_written(keeper):
    keeper.ask("Name=Rex")
    keeper.owner.set_plan("free")
    assert change(keeper, "Name", value="Max").json()["code"] == "plus_required"
    assert keeper.owner.api("DELETE", f"entries/{keeper.entry('Name')['id']}/").status_code == 204


def skip(bot, model, send):
    model.next("memory", *["not JSON"] * 3)
    send()
    work(retries=3)
    return bot.in_chat("GET", "memory/failures/")["skipped"]


def test_skipped_message_shows_its_cause_and_is_applied_once_on_retry(keeper, model):
    (skipped,) = skip(keeper, model, lambda: keeper.write("Name=Rex"))
    assert (skipped["code"], skipped["message_id"]) == ("model_bad_answer", keeper.messages()[0]["id"])
    keeper.ask("Food=fish")
    calls = len(model.seen("memory"))
    for _ in range(2):
        keeper.in_chat("POST", "memory/retry/")
        work()
    assert keeper.sources() == {"Name": ["Name=Rex"], "Food": ["Food=fish"]}
    assert (len(model.seen("memory")), keeper.in_chat("GET", "memory/failures/")["skipped"]) == (calls + 1, [])


def test_retry_does_not_undo_a_later_edit(keeper, model):
    skip(keeper, model, lambda: keeper.write("Name=Rex"))
    keeper.ask("Food=fish")
    keeper.in_chat("POST", "memory/entries/", {"label": "Name", "value": "Max"})
    keeper.ask("Food=meat")
    keeper.in_chat("POST", "memory/retry/")
    work()
    assert keeper.entry("Name")["value"] == "Max"


def test_retry_of_a_failed_correction_still_knows_the_old_text(keeper, model):
    update = keeper.write("Name=Rex")
    work()
    assert skip(keeper, model, lambda: keeper.deliver(keeper.account.edit(update, "Name=Max")))
    keeper.in_chat("POST", "memory/retry/")
    work()
    assert 'it used to say "Name=Rex"' in model.seen("memory")[-1].last
    assert keeper.entry("Name")["value"] == "Max"


def test_held_up_update_shows_its_cause_and_a_retry_ends_the_wait(keeper, model):
    model.next("memory", Fail(402))
    keeper.ask("Name=Rex")
    assert keeper.in_chat("GET", "memory/failures/")["held_up"]["code"] == "model_quota"
    keeper.in_chat("POST", "memory/retry/")
    work()
    assert (keeper.entry("Name")["value"], keeper.in_chat("GET", "memory/failures/")["held_up"]) == ("Rex", None)


def test_diary_has_a_value_and_a_number_for_each_day(keeper):
    keeper.change(daily_fields=["Food"])
    for back, text in ((40, "Food=1"), (2, "Food=2,5 kg"), (0, "Food=fish")):
        keeper.ask(text, date=days_ago(back))
    diary = keeper.in_chat("GET", "diary/?days=3")
    (series,) = diary["series"]
    assert (series["values"], series["numbers"]) == (["2,5 kg", "", "fish"], [2.5, None, None])
    assert keeper.in_chat("GET", f"diary/?days=1&until={diary['earlier']}")["series"][0]["values"] == ["1"]
    assert rows(Overview).get().words == "fish"


def test_retry_adds_to_a_newer_value_but_does_not_replace_it(keeper, model):
    for text in ("Name=Rex", "Food=meat, fish"):
        skip(keeper, model, lambda text=text: keeper.write(text))
    keeper.ask("Name=Max")
    keeper.ask("Food=meat")
    keeper.in_chat("POST", "memory/retry/")
    work()
    assert keeper.memory()["text"] == "Name: Max\nFood: meat, fish\nFears: —"


def test_forgotten_value_does_not_return_from_under_an_earlier_label(keeper):
    keeper.ask("Food=Baker Street")
    keeper.put_memory("Fears: Baker Street")
    keeper.ask("/forget fears")
    assert "Baker" not in str(timeline(keeper)) + keeper.in_chat("POST", "memory/rollback/", {"to": 1})["text"]


@pytest.mark.parametrize("command", ["/forget thunder", "/forget all"])
def test_edit_that_began_before_an_erasure_is_refused(keeper, command):
    keeper.change(memory_prompt="")
    for text in ("Worry=thunder", command, "Toy=ball"):
        keeper.ask(text)
    stale = {"label": "Worry", "value": "thunder, still", "seen_version": 1}
    assert keeper.owner.api("POST", f"chats/{keeper.chat()['id']}/memory/entries/", stale).status_code == 409


def test_memory_read_earlier_can_be_sent_back_whole(keeper):
    keeper.ask("Name=Rex")
    read = keeper.memory()
    keeper.ask("Food=fish")
    assert keeper.in_chat("PUT", "memory/", read)["text"] == read["text"]


@pytest.mark.parametrize(("before", "after"), [([], ["Food"]), (["Food"], [])])
def test_rollback_across_a_daily_switch_gives_a_value_that_shows(keeper, before, after):
    def shown():
        return keeper.memory()["text"].splitlines()[1], keeper.get("table/")["results"][0]["cells"][1]["value"]

    keeper.change(daily_fields=before)
    keeper.ask("Food=fish")
    keeper.put_memory("")
    keeper.change(daily_fields=after)
    keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    assert shown() == ("Food: fish", "fish")
    keeper.ask("Food=meat")
    assert shown() == ("Food: meat", "meat")


def test_switching_daily_off_and_on_leaves_the_diary_as_it_was(keeper):
    keeper.change(daily_fields=["Food"])
    for back in (15, 10):
        keeper.ask(f"Food={back}", date=days_ago(back))
    before = keeper.in_chat("GET", "diary/"), keeper.in_chat("GET", "memory/versions/")
    keeper.change(daily_fields=[])
    keeper.change(daily_fields=["Food"])
    assert (keeper.in_chat("GET", "diary/"), keeper.in_chat("GET", "memory/versions/")) == before
