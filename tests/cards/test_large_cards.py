"""A card that is read a part at a time says the same as one that is read whole."""

import io
import zipfile

import pytest

from tests.cards.reading import card, group, titles

ITEMS = [f"owns item {number}" for number in range(7)]


@pytest.fixture
def bot(bot):
    homes = ["Kazan", *["Omsk"] * 6]
    for day, home in enumerate(homes, 1):
        group(bot, day, [f"Ivan Petrov > home: {home}", f"Ivan Petrov > {ITEMS[day - 1]} -> #Orion"], day=day)
    return bot


def dates_of(statements):
    return {one["text"]: (one["id"], one["since"], one["until"]) for one in statements}


def notes_in(bot):
    with zipfile.ZipFile(io.BytesIO(bot.owner.api("GET", f"bots/{bot.id}/vault/").getvalue())) as vault:
        return {name: vault.read(name).decode() for name in vault.namelist()}


def test_its_pages_hold_every_statement_once_with_its_dates(bot, owner, monkeypatch):
    whole = card(bot, "Ivan Petrov")
    monkeypatch.setattr("apps.api.cards.STATEMENTS_PER_PAGE", 2)
    monkeypatch.setattr("apps.cards.loading.MOST_CLAIMS", 2)
    pages = [card(bot, "Ivan Petrov")]
    while pages[-1]["next"]:
        pages.append(owner.call("GET", pages[-1]["next"]))
    statements = [one for page in pages for one in page["statements"]]
    assert (len(pages), len(statements), dates_of(statements)) == (5, 9, dates_of(whole["statements"]))
    assert [one for page in pages for one in page["mentions"]] == whole["mentions"]
    assert statements[0]["text"] == "Lives in: Omsk"
    assert [one["chat"] for one in statements[0]["sources"]] == ["Group 2", "Group 5", "Group 6", "Group 7"]

    monkeypatch.setattr("apps.dashboard.cards.LINES_PER_PAGE", 5)
    first, second = (owner.browser().get(f"/cards/{whole['id']}/?page={number}").text for number in (1, 2))
    assert [(item in first, item in second) for item in ITEMS] == [(False, True)] * 3 + [(True, False)] * 4


def test_a_reply_finds_an_old_statement_by_its_words_and_counts_the_rest(bot, model, monkeypatch):
    monkeypatch.setattr("apps.assistant.cards.MOST_LINES", 2)
    bot.make_admin(50)
    bot.ask("Did Petrov live in Kazan?", chat=50)
    system = model.seen("reply")[-1].system
    assert all(
        text in system for text in ("- Lives in: Omsk", "No longer so since 2023-11-16: Lives in: Kazan", "out: 7.")
    )


def test_its_note_is_the_same(bot, monkeypatch):
    whole = notes_in(bot)
    monkeypatch.setattr("apps.assistant.vault.cards.AT_ONCE", 1)
    monkeypatch.setattr("apps.assistant.vault.cards.STATEMENTS_AT_ONCE", 2)
    assert notes_in(bot) == whole


def test_merging_joins_the_statements_of_every_page(bot, owner, monkeypatch):
    monkeypatch.setattr("apps.cards.deck.STATEMENTS_AT_ONCE", 2)
    group(bot, 20, [f"Oleg Orlov > {item}" for item in ITEMS])
    merged = owner.call(
        "POST", f"cards/{card(bot, 'Ivan Petrov')['id']}/merge/", {"card_id": card(bot, "Oleg Orlov")["id"]}
    )
    assert [len(one["sources"]) for one in merged["statements"] if "item" in one["text"]] == [2] * len(ITEMS)
    assert titles(bot) == ["Ivan Petrov", "Orion"]
