import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press
from tests.support import reads_pairs
from tests.waiting import eventually

pytestmark = pytest.mark.system


def test_owner_filters_the_people_table_and_writes_to_those_people(page, running, fakes):
    fakes[0].always("memory", reads_pairs)
    account = make_bot(page, running, "Pet diary")
    for chat, meals in ((1, 2), (2, 6)):
        running.write(account, f"Meals={meals}", chat=chat)

    press(page, "People", "link")
    eventually(lambda: page.reload() and page.locator("td[dir=auto]", has_text=re.compile(r"^[26]$")).count() == 2, 60)
    page.get_by_text("Filters").click()
    page.get_by_label("Field", exact=True).select_option(label="Meals")
    page.get_by_label("Condition").select_option(label="is at least")
    page.get_by_label("Value").fill("5")
    press(page, "Apply")
    expect(page.locator("table.people tbody tr")).to_have_count(1)
    press(page, "Write to these people", "link")

    reach = page.locator("#reach")
    expect(reach).to_contain_text("1 chat would get it now")
    for value, said in (
        ("1", "2 chats would"),
        ("many", "Write a number"),
        ("9", "Nobody would"),
        ("5", "1 chat would"),
    ):
        page.get_by_label("Value").fill(value)
        expect(reach).to_contain_text(said)
    page.get_by_label("Text", exact=True).fill("Smaller portions, please")
    page.get_by_label("When").select_option("now")
    expect(page.get_by_label("Stop after this many")).to_be_hidden()
    press(page, "Schedule it")
    press(page, "Yes, send it")
    expect(page.get_by_text("Private chats: Meals is at least 5")).to_be_visible()
    eventually(lambda: "Smaller portions, please" in account.texts(2), 60)
    assert "Smaller portions, please" not in account.texts(1)
