import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press
from tests.waiting import eventually

pytestmark = pytest.mark.system


def test_owner_who_unblocks_somebody_learns_that_the_closed_bot_still_shuts_them_out(page, running):
    account = make_bot(page, running, "Pet diary", plan=None)
    bot = page.url.split("?")[0].split("#")[0]
    running.write(account, "hello")
    page.goto(f"{bot}chats/")
    eventually(lambda: page.reload() and page.locator("table.people tbody tr").count(), 60)
    page.locator("table.people tbody tr a").first.click()
    press(page, "Data", "link")
    expect(page.get_by_text("People in this chat")).to_be_visible()
    data = page.url
    press(page, "Block")
    expect(page.get_by_text("The bot now ignores this person.")).to_be_visible()

    page.goto(f"{bot}access/")
    page.locator("input[name=access][value=listed]").check()
    page.get_by_label("Let in everyone who has already written").uncheck()
    press(page, "Save")
    expect(page.get_by_role("button", name="Unblock and let in")).to_be_visible()
    press(page, "Unblock")
    expect(page.get_by_text("This person cannot write to the bot, because it answers only people")).to_be_visible()

    page.goto(data)
    press(page, "Block")
    expect(page.get_by_text("The bot now ignores this person.")).to_be_visible()
    page.goto(f"{bot}access/")
    press(page, "Unblock and let in")
    expect(page.get_by_text("The block is lifted, and this person is invited.", exact=True)).to_be_visible()
