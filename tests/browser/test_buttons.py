import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.knowledge.test_sending import PNG

pytestmark = pytest.mark.system


def test_buttons_and_a_picture_in_the_playground(page, running, fakes):
    model = fakes[0]
    make_bot(page, running, "Shop support")
    expect(page.get_by_role("button", name="Where is my order?")).to_be_visible()

    press(page, "Tools", "link")
    press(page, "Buttons", "link")
    page.get_by_label("Let the bot offer answer buttons").check()
    page.get_by_label("Buttons under the greeting").fill("Show me a sofa\nOpening hours")
    page.get_by_label("Your own commands").fill("цены - Prices")
    press(page, "Save")
    expect(page.get_by_text("“цены” cannot be a command")).to_be_visible()
    page.get_by_label("Your own commands").fill("prices - Show the price list")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()

    press(page, "Knowledge", "link")
    press(page, "Documents", "link")
    page.get_by_label("Add documents").set_input_files({"name": "Sofa.png", "mimeType": "image/png", "buffer": PNG})
    page.get_by_label("Description").fill("The grey sofa")
    page.get_by_label("The bot may send these files").check()
    press(page, "Upload")
    expect(page.get_by_text("may be sent", exact=True)).to_be_visible()

    press(page, "Playground", "link")
    model.next("reply", "Like this one?\n[file: Sofa.png]\n[buttons: Yes, that one | No]")
    press(page, "Show me a sofa")
    expect(page.locator("#m2").get_by_alt_text("The grey sofa")).to_have_js_property("naturalWidth", 1)
    expect(page.locator("#m2 .text")).to_have_text("Like this one?")
    press(page, "No")
    expect(page.locator("#m3.user .text")).to_have_text("No")
    expect(page.locator("#m4")).to_contain_text("re: No")
    expect(page.get_by_role("button", name="Yes, that one")).to_be_disabled()

    say(page, "/start")
    press(page, "Opening hours")
    expect(page.locator("#m8")).to_contain_text("re: Opening hours")
    expect(page.get_by_role("button", name="Opening hours")).to_be_disabled()
    expect(page.get_by_role("button", name="Show me a sofa")).to_be_enabled()
