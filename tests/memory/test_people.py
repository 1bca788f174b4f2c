import csv
import io
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from apps.chats.models import Chat
from apps.core.spreadsheets import as_text
from apps.memory.models import Overview
from tests.support import days_ago, rows, sets, work

NUMBERS = {
    "3": 3,
    "72,5 кг": 72.5,
    "72.5kg": 72.5,
    "-4": -4,
    "0,125 л": 0.125,
    "about 10,000 steps": 10_000,
    "около 8 000 шагов": 8000,
    "1\u00a0250.5": 1250.5,
    "$40": 40,
    "2, then 3": None,
    "fish": None,
    "2026-12-25": None,
    "25.12.2026": None,
    "7:30": None,
    "6-7 hours": None,
    "8 999 123-45-67": None,
    "9" * 400: None,
}


@pytest.fixture
def club(keeper):
    people = {1: ("Анна", "Name=Пёс", "Food=10"), 2: ("Bob", "Name=Rex", "Food=9 meals"), 3: ("cat lover", "hi", "hi")}
    for chat, (name, *texts) in people.items():
        party = {"id": chat, "type": "private", "first_name": name, "username": f"user{chat}"}
        for text in texts:
            update = keeper.account.update(text, chat=chat)
            update["message"] |= {"chat": party, "from": party}
            keeper.deliver(update)
            work()
    keeper.fields = {field["label"]: field["id"] for field in keeper.get("")["memory_fields"]}
    return keeper


def found(bot, **query):
    return [int(row["chat"]["external_id"]) for row in bot.get(f"table/?{urlencode(query)}")["results"]]


def cells(bot):
    return {cell["label"]: cell["value"] for cell in bot.get("table/")["results"][0]["cells"]}


def test_search_ignores_case_and_yo_and_takes_wildcards_as_text(club):
    searches = {"ПЕС": [1], "анна 10": [1], "rex": [2], "LOVER": [3], "@User2": [2], "%": [], "_": [], "\\": []}
    assert {q: found(club, q=q) for q in searches} == searches


def test_numbers_sort_as_numbers_and_empty_cells_come_last(club):
    food = club.fields["Food"]
    assert (found(club, sort=food), found(club, sort=f"-{food}")) == ([2, 1, 3], [1, 2, 3])
    assert (found(club, sort="name"), found(club)) == ([2, 3, 1], [3, 2, 1])


def test_filters(club):
    food = club.fields["Food"]
    assert found(club, field=food, test="at_least", value="9,5") == [1]
    assert found(club, field=food, test="at_most", value="9") == [2]
    assert found(club, field=food, value="MEAL") == [2]
    assert (found(club, field=food, test="empty"), found(club, field=food, test="filled")) == ([3], [2, 1])
    rows(Chat).filter(external_id="2").update(last_message_at=timezone.now() - timedelta(days=7, minutes=1))
    assert (found(club, silent_days=7), found(club, silent_days=8)) == ([2], [])
    club.in_chat("PATCH", "", {"paused": True}, chat=3)
    assert found(club, state="paused") == [3]


def test_table_is_paged(club):
    first = club.get("table/?limit=2")
    assert [len(page["results"]) for page in (first, club.owner.call("GET", first["next"]))] == [2, 1]


@pytest.mark.parametrize(
    "query", ["sort=age", "field=x", "silent_days=-1", "silent_days=99999999999", "state=x", "q=%00"]
)
def test_bad_query_is_refused_by_its_field(keeper, query):
    refused = keeper.owner.api("GET", f"bots/{keeper.id}/table/?{query}")
    assert (refused.status_code, list(refused.json()["fields"])) == (400, [query.partition("=")[0]])


def test_row_follows_edits_renames_daily_switches_and_adopted_notes(keeper):
    keeper.change(memory_prompt="Food: <what it eats>\nAlso remember anything else.", daily_fields=["Food"])
    keeper.ask("Food=fish", date=days_ago(2))
    keeper.ask("Food=meat", date=days_ago(1))
    keeper.ask("Toy=ball")
    assert cells(keeper) == {"Food": "meat", "Notes": "Toy: ball"}
    keeper.change(memory_prompt="Diet: <what it eats>\nToy: <plaything>", daily_fields=[])
    assert cells(keeper) == {"Diet": "meat", "Toy": "ball"}
    assert keeper.get("table/")["results"][0]["cells"][0]["day"] is None
    keeper.put_memory("Toy: stick")
    assert cells(keeper)["Toy"] == "stick"


def test_group_cell_names_each_person(keeper, model):
    for user, name in ((5, "Rex"), (6, "Max")):
        model.next("memory", sets("Name", name, about=f"Person{user}"))
        keeper.ask(f"{keeper.mention} hi", chat=-1, user=user)
    assert cells(keeper)["Name"] == "Person5: Rex; Person6: Max"


def test_cell_holds_the_number_of_its_value(keeper):
    keeper.ask("hi")
    for value, number in NUMBERS.items():
        keeper.in_chat("POST", "memory/entries/", {"label": "Food", "value": value})
        (cell,) = rows(Overview).get().cells.values()
        assert (value, cell.get("number")) == (value, number)


@pytest.mark.parametrize("cell", ["=1+1", "+7 999", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"])
def test_formula_stays_text(cell):
    assert as_text(cell).startswith("'")


def test_formula_stays_text_where_another_separator_splits_the_cell():
    assert as_text('a;=1+1,"@b') == "a;'=1+1,\"'@b"


@pytest.mark.parametrize("cell", ["-5", "-1001234", "3,5", "Кличка", "fish, -3 outside", "a@b.example"])
def test_ordinary_cell_is_unchanged(cell):
    assert as_text(cell) == cell


@pytest.mark.parametrize(("language", "delimiter", "first"), [("en", ",", "Chat"), ("ru", ";", "Чат")])
def test_csv_opens_in_the_excel_of_the_readers_language(club, language, delimiter, first):
    club.ask('Fears==HYPERLINK("x"); гром', chat=1)
    club.change(name='Дневник "1"\\', daily_fields=["Food"])
    response = club.owner.browser().get(f"/bots/{club.id}/chats/csv/?q=пес", headers={"Accept-Language": language})
    content = response.getvalue()
    titles, row = csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter)
    assert content.startswith(b"\xef\xbb\xbf")
    assert (titles[0], len(titles), len(row)) == (first, 8, 8)
    assert (row[4], row[7]) == ("Пёс", '\'=HYPERLINK("x"); гром')
    assert response["Content-Disposition"].startswith("attachment; filename*=utf-8''%D0%B4")
