"""A memory that is read a few days at a time gives the same as one that is read whole."""

import pytest

from tests.fakes.provider import use
from tests.support import days_ago, work

DAYS = 8


@pytest.fixture
def diary(keeper, monkeypatch):
    keeper.change(daily_fields=["Food"])
    for back in range(DAYS, 0, -1):
        keeper.ask(f"Food=dish{back}", date=days_ago(2 * back))
        keeper.ask(f"Name=Rex{back}", date=days_ago(2 * back))
    for name in ("parts.VALUES", "inspection.ENTRIES", "history.SEQS", "history.REVISIONS"):
        monkeypatch.setattr(f"apps.memory.{name}_AT_ONCE", 2)
    monkeypatch.setattr("apps.memory.replay.manual_changes.AT_ONCE", 2)
    return keeper


def values_of(bot):
    pages = [bot.memory()]
    while pages[-1]["earlier"]:
        pages.append(bot.in_chat("GET", f"memory/?until={pages[-1]['earlier']}"))
    return [[entry["value"] for entry in page["entries"]] for page in pages]


def versions_of(bot):
    return bot.in_chat("GET", "memory/versions/")["results"]


def test_the_api_pages_its_days_and_gives_the_latest_sources(diary, owner, monkeypatch):
    assert values_of(diary) == [["Rex1", "dish1", "dish2"], ["dish3", "dish4"], ["dish5", "dish6"], ["dish7", "dish8"]]
    every = diary.entry("Name")["sources"]
    monkeypatch.setattr("apps.memory.inspection.SOURCES_OF_AN_ENTRY", (3,))
    assert (diary.entry("Name")["sources"], diary.entry("Name")["source_count"]) == (every[-3:], DAYS)
    assert f"Sources in all: {DAYS}." in owner.browser().get(f"/chats/{diary.chat()['id']}/memory/?label=Name").text


def test_a_rollback_is_one_version_and_can_be_undone(diary):
    before = values_of(diary)
    diary.in_chat("POST", "memory/rollback/", {"to": 2})
    assert values_of(diary) == [["Rex8", "dish8"]]
    *_, last = versions = versions_of(diary)
    assert (len(versions), len(last["changes"])) == (2 * DAYS + 1, DAYS)
    assert [(one["old"], one["new"], len(one["source_seqs"])) for one in versions[3]["changes"]] == [
        ("Rex8", "Rex7", 1)
    ]
    diary.in_chat("POST", "memory/rollback/", {"to": 2 * DAYS})
    assert values_of(diary) == before


def test_a_rebuild_is_one_version_and_keeps_an_edit_of_an_old_day(diary, owner, model):
    day = diary.in_chat("GET", f"memory/?until={diary.memory()['earlier']}")["entries"][-1]["day"]
    diary.in_chat("POST", "memory/entries/", {"label": "Food", "value": "by hand", "day": day})
    model.always("memory", lambda call: {"set": [{"sources": [1], "label": "Food", "value": "new"}], "remove": []})
    owner.call("POST", f"bots/{diary.id}/rebuild/")
    work()
    assert values_of(diary) == [["new", "new"], ["new", "by hand"], ["new", "new"], ["new", "new"]]
    assert [one["author"] for one in versions_of(diary)[2 * DAYS :]] == ["member", "rebuild"]


def test_a_lookup_and_the_export_reach_the_oldest_day(diary, model):
    diary.change(tools=["cards"])
    model.next("reply", use("look_up_card", subject=f"dish{DAYS}"), "Found.")
    diary.ask("look it up")
    assert f"Food: dish{DAYS}" in model.seen("reply")[-1].results[0]
    assert len(diary.in_chat("GET", "export/")["chats"][0]["memory"]) == DAYS + 1


def test_the_csv_files_are_the_same_in_any_pages(diary, owner, monkeypatch):
    for user in (2, 3):
        diary.ask(f"Food=soup{user}", chat=user)

    def files():
        return [owner.api("GET", f"bots/{diary.id}/{name}/csv/").getvalue().decode() for name in ("diary", "table")]

    whole = files()
    for name in ("diary_csv.CHATS_AT_ONCE", "diary_csv.VALUES_AT_ONCE", "people_csv.ROWS_AT_ONCE"):
        monkeypatch.setattr(f"apps.memory.{name}", 2)
    assert (files(), [len(file.splitlines()) for file in whole]) == (whole, [DAYS + 3, 4])
    assert whole[1].index("soup3") < whole[1].index("soup2") < whole[1].index("dish1")


def test_a_rebuild_takes_every_page_of_chats(keeper, owner, monkeypatch):
    monkeypatch.setattr("apps.memory.replay.every_chat.CHATS_AT_ONCE", 2)
    for user in range(1, 6):
        keeper.ask("Name=Rex", chat=user)
    assert owner.call("POST", f"bots/{keeper.id}/rebuild/")["chats"]["total"] == 5
