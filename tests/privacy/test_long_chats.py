"""Pages, batches and chunks change no result, and keep a long chat out of memory."""

import json
import tracemalloc

import pytest
from django.db import connection

from apps.cards import personal_data as card_data
from apps.core import paging
from apps.privacy import export, reach
from tests.cards.reading import run
from tests.fakes.cards import reads_marks
from tests.fakes.provider import use
from tests.imports.files import csv_of, load, own_rows
from tests.support import reads_pairs, tables_holding

LONG = "Zanzibar " + "x" * 4000


def test_export_is_the_same_in_any_pages_and_holds_no_connection_between_chunks(helper, owner, model, monkeypatch):
    model.always("cards", reads_marks)
    model.always("memory", reads_pairs)
    for text in ("Oleg > keeps bees", "Name=Рекс", "Vera > sings", "Food=fish", "Name=Bim", "Oleg > keeps bees"):
        model.next("reply", use("save_note", title=text, text='"two"\nlines'), "ok")
        helper.ask(text)
    run(helper)
    whole = helper.in_chat("GET", "export/")["chats"]
    for module, name in ((paging, "ROWS_AT_ONCE"), (card_data, "SEQS_AT_ONCE"), (export, "CHARACTERS_AT_ONCE")):
        monkeypatch.setattr(module, name, 2)
    text = ""
    for chunk in owner.api("GET", f"chats/{helper.chat()['id']}/export/").streaming_content:
        assert connection.connection is None
        text += chunk.decode()
    assert [len(whole[0][name]) for name in ("messages", "cards", "memory_history", "notes")] == [12, 2, 3, 5]
    assert json.loads(text)["chats"] == whole
    assert text == json.dumps(json.loads(text), ensure_ascii=False, indent=2)


@pytest.mark.parametrize("action", ["export", "forget", "erase"])
def test_memory_does_not_grow_with_the_chat(bot, owner, model, monkeypatch, action):
    monkeypatch.setattr(paging, "ROWS_AT_ONCE", 20)
    monkeypatch.setattr(reach, "SEQS_AT_ONCE", 300)
    model.always("reply", "ok")
    bot.talk("/forget giraffes", session="warm")  # So that loading modules is not counted.
    load(bot, csv_of(own_rows([("1", role, LONG) for role in ("human", "ai") * 1000])).encode(), "a.csv", cards=False)
    chat = bot.chat()["id"]
    tracemalloc.start()
    try:
        if action == "export":
            assert sum(map(len, owner.api("GET", f"chats/{chat}/export/").streaming_content)) > 8_000_000
        else:
            assert bot.talk("/forget Zanzibar" if action == "forget" else "/forget all", session="1").startswith("Done")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4_000_000
    assert (bool(bot.search("Zanzibar")), bool(tables_holding("Zanzibar"))) == (action == "export", action != "erase")
