import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.fakes.cards import reads_marks
from tests.support import export_of

pytestmark = pytest.mark.system

FAMILY = ["Иван Петров > home: Kazan", "Иван Петров > !fix the roof -> #Orion", "Петров > plays chess", "ok"]
CHATS = [
    export_of(FAMILY, name="Family", id=5, type="private_supergroup"),
    export_of(["Ivan > owns a parrot"], name="Work", id=6, type="private_supergroup"),
    export_of(["Oleg Smirnov > keeps a secret"], name="Private", id=7, type="private_supergroup"),
]


def test_from_an_export_to_a_card_its_source_and_a_reply(page, running, fakes):
    fakes[0].always("cards", reads_marks)
    page.on("dialog", lambda dialog: dialog.accept())
    make_bot(page, running, "Pet diary")
    press(page, "Cards", "link")
    press(page, "Import a history", "link")
    account = json.dumps({"chats": {"list": [*map(json.loads, CHATS)]}}).encode()
    page.get_by_label("Import a history").set_input_files({"name": "result.json", "mimeType": "", "buffer": account})
    press(page, "Upload")
    page.get_by_role("checkbox", name="Private").uncheck()
    page.get_by_label("have agreed").check()
    press(page, "Import")
    expect(page.get_by_text("new messages: 5")).to_be_visible()

    press(page, "Runs", "link")
    expect(page.locator(".badge.good", has_text="Done")).to_be_visible()
    page.get_by_role("link", name="Suggestions").click()
    press(page, "Yes, merge")
    press(page, "Tasks", "link")
    press(page, "Mark as done")
    expect(page.get_by_text("No tasks here")).to_be_visible()
    press(page, "Cards", "link")
    expect(page.locator(".tiles h2")).to_have_text(["Иван Петров", "Orion"])
    page.get_by_role("link", name="Иван Петров").click()
    expect(page.locator("article")).to_contain_text("owns a parrot")
    page.get_by_role("link", name="Family · #3").click()
    expect(page.locator(".message:target")).to_contain_text("plays chess")

    press(page, "Playground", "link")
    say(page, "Что я знаю о Петрове?")
    press(page, "Why this reply?", "link")
    expect(page.locator(".statements")).to_contain_text("Lives in: Kazan")

    press(page, "Cards", "link")
    press(page, "Open in Obsidian", "link")
    with page.expect_download():
        press(page, "Download for Obsidian", "link")
    press(page, "Sync", "link")
    expect(page.get_by_text("Account sync is off")).to_be_visible()
    press(page, "Imports", "link")
    press(page, "Delete")
    press(page, "Cards", "link")
    expect(page.get_by_text("No cards yet")).to_be_visible()
