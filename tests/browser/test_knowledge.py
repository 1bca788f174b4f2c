import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.knowledge.files import pdf
from tests.support import rule_from

pytestmark = pytest.mark.system


def test_rules_documents_and_search(page, running, fakes):
    model = fakes[0]
    page.on("dialog", lambda dialog: dialog.accept())
    make_bot(page, running, "Pet diary")

    model.next("rule", rule_from("Units", "Give weights in grams."))
    say(page, "Remember: weights in grams")
    expect(page.locator("#m2")).to_contain_text("I have saved the rule “Units”")
    press(page, "For everyone")
    expect(page.locator("#m4")).to_contain_text("now applies in every chat")

    press(page, "Knowledge", "link")
    page.get_by_text("New rule").click()
    page.get_by_label("Title").fill("Shots")
    page.get_by_label("When it applies").fill("Asked about a shot, name the vet.")
    press(page, "Add the rule")
    page.get_by_label("Message").fill("Is a shot due?")
    press(page, "Try")
    expect(page.locator("#fetched")).to_contain_text("name the vet")

    press(page, "Documents", "link")
    files = {"Care.pdf": pdf([(10, "The rabies shot is due at twelve weeks.")]), "Scan.pdf": pdf(None)}
    chosen = [{"name": name, "mimeType": "application/pdf", "buffer": content} for name, content in files.items()]
    page.get_by_label("Add documents").set_input_files(chosen)
    press(page, "Upload")
    expect(page.get_by_text("Ready", exact=True)).to_be_visible()
    expect(page.get_by_text("holds only images of its pages")).to_be_visible()
    expect(page.get_by_text("Search by meaning is up to date")).to_be_visible()
    press(page, "Care.pdf", "link")
    with page.expect_download() as download:
        press(page, "Download", "link")
    assert download.value.path().read_bytes() == files["Care.pdf"]

    press(page, "Playground", "link")
    say(page, "When are the shots?")
    press(page, "Why this reply?", "link")
    expect(page.get_by_text("Give weights in grams.")).to_be_visible()
    page.get_by_text("Care.pdf").click()
    expect(page.get_by_text("due at twelve weeks")).to_be_visible()

    press(page, "Search", "link")
    page.get_by_role("searchbox").fill("shot")
    press(page, "Search")
    expect(page.locator("mark").first).to_have_text("shots")


def test_a_replaced_rule_is_put_back(page, running, fakes):
    make_bot(page, running, "Pet diary")
    fakes[0].next("rule", rule_from("Grams", "Use grams."), rule_from("Ounces", "Use ounces.", replaces=[1]))
    say(page, "Remember: use grams")
    expect(page.locator("#m2")).to_contain_text("Grams")
    say(page, "Remember: use ounces, not grams")
    expect(page.locator("#m4")).to_contain_text("Ounces")

    press(page, "Knowledge", "link")
    press(page, "From chats", "link")
    press(page, "Ounces", "link")
    press(page, "Grams", "link")
    expect(page.get_by_label("Title")).to_be_disabled()
    press(page, "Put the old rule back in force")
    expect(page.get_by_label("Title")).to_be_enabled()
    expect(page.get_by_text("Out of use since")).to_have_count(0)
