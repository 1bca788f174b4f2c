import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import fact, make_bot, press, say
from tests.support import reads_pairs

pytestmark = pytest.mark.system


def test_a_new_field_is_priced_and_filled(page, running, fakes):
    fakes[0].always("memory", reads_pairs)
    make_bot(page, running, "Pet diary")
    say(page, "Toy=ball")
    expect(page.locator("#m2")).to_be_visible()
    say(page, "Name=Rex")
    expect(fact(page, "Name")).to_contain_text("Rex")

    press(page, "Prompts", "link")
    prompt = page.get_by_label("Memory prompt")
    prompt.fill(prompt.input_value() + "\nToy: <what it plays with>")
    press(page, "Save")
    press(page, "See what filling costs…", "link")
    expect(page.locator("#cost")).to_contain_text("Tokens")
    page.get_by_label("Toy").uncheck()
    expect(page.locator("#cost")).to_contain_text("Choose the fields to fill")
    page.get_by_label("Toy").check()
    press(page, "Start filling")
    expect(page.get_by_text("Chats read: 1 of 1. Filled: 1. Failed: 0.")).to_be_visible()
    press(page, "Playground", "link")
    expect(fact(page, "Toy")).to_contain_text("ball")
