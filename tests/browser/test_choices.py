import json

import pytest
from playwright.sync_api import expect

from apps.dashboard.card_editing import LINES_PER_PAGE
from tests.browser.test_imports import TABLE
from tests.browser.test_walk import make_bot, press, say
from tests.fakes.cards import reads_marks
from tests.support import export_of

pytestmark = pytest.mark.system

FACTS = ["plays chess", *(f"owns stamp {1000 + number}" for number in range(LINES_PER_PAGE))]
CHATS = [
    export_of([f"Иван Петров > {fact}" for fact in FACTS], name="Family", id=5, type="private_supergroup"),
    export_of(["Oleg Smirnov > keeps a secret"], name="Private", id=7, type="private_supergroup"),
]


def test_choices_outlast_a_refresh_paging_and_helper_buttons(page, running, fakes):
    fakes[0].always("cards", reads_marks)
    make_bot(page, running, "Pet diary")
    say(page, "Hello")
    expect(page.locator("#m2")).to_be_visible()
    bot = page.url

    page.goto(f"{bot}imports/")
    account = json.dumps({"chats": {"list": [*map(json.loads, CHATS)]}}).encode()
    page.get_by_label("Import a history").set_input_files({"name": "result.json", "mimeType": "", "buffer": account})
    press(page, "Upload")
    private, cards = page.get_by_role("checkbox", name="Private"), page.get_by_label("Make cards")
    page.get_by_label("have agreed").check()
    cards.uncheck()
    private.uncheck()
    expect(page.locator("#estimate")).to_contain_text(f"For {len(FACTS)} messages")
    page.reload()
    expect(private).not_to_be_checked()
    press(page, "Tick all")
    expect(page.locator("#estimate")).to_contain_text(f"For {len(FACTS) + 1} messages")
    expect(cards).not_to_be_checked()
    expect(page.get_by_label("have agreed")).to_be_checked()
    cards.check()
    press(page, "Import")
    expect(page.get_by_text(f"new messages: {len(FACTS) + 1}")).to_be_visible()
    page.goto(f"{bot}card-runs/")
    expect(page.locator(".badge.good", has_text="Done")).to_be_visible()

    page.goto(f"{bot}cards/")
    page.get_by_role("link", name="Иван Петров").click()
    press(page, "Split…", "link")
    split, chess = page.url, page.get_by_label("plays chess")
    press(page, "Next →", "link")
    chess.check()
    press(page, "Move to a new card")
    expect(page.get_by_text("Give the new card a name.")).to_be_visible()
    page.get_by_label("Name of the new card").fill("Player")
    page.goto(split)
    expect(page.get_by_text("Also ticked, but not shown here: 1")).to_be_visible()
    press(page, "Move to a new card")
    expect(page.locator("article")).to_contain_text("Player")
    expect(page.locator("article")).to_contain_text("plays chess")
    page.goto(split)
    expect(page.get_by_label("Name of the new card")).to_be_empty()

    page.goto(f"{bot}prompts/")
    rehearsed = page.locator("#offered input")
    rehearsed.uncheck()
    page.reload()
    expect(rehearsed).not_to_be_checked()

    page.goto(f"{bot}fill/")
    page.get_by_label("Name", exact=True).check()
    expect(page.locator("#cost")).to_contain_text("Tokens")
    page.reload()
    expect(page.get_by_label("Name", exact=True)).to_be_checked()

    fakes[0].always("split", {"rules": [{"title": "A", "lines": [2]}]})
    page.goto(f"{bot}prompts/")
    page.get_by_label("System prompt").fill("One.\nTwo is here.\nThree.")
    press(page, "Save")
    expect(page.get_by_text("Saved as version")).to_be_visible()
    page.goto(f"{bot}prompts/split/")
    press(page, "Propose a split")
    part = page.get_by_role("checkbox", name="A", exact=True)
    part.uncheck()
    expect(page.locator("#left")).to_contain_text("Two is here")
    page.reload()
    expect(part).not_to_be_checked()
    expect(page.locator("#left")).to_contain_text("Two is here")

    page.goto(f"{bot}imports/")
    page.get_by_label("Import a history").set_input_files({"name": "chats.csv", "mimeType": "", "buffer": TABLE})
    press(page, "Upload")
    page.get_by_label("out", exact=True).select_option("The bot")
    page.reload()
    expect(page.get_by_label("out", exact=True)).to_have_value("bot")
