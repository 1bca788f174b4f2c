import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press

pytestmark = pytest.mark.system


def test_owner_sees_why_the_bot_has_stopped_and_mends_it(page, running, fakes):
    account = make_bot(page, running, "Pet diary")
    bot = page.url.partition("/bots/")[2].partition("/")[0]
    account.webhook = {"url": "https://other.example/hook"}
    page.goto(f"/bots/{bot}/health/")
    expect(page.locator("[data-state=elsewhere]").first).to_contain_text("other.example")

    page.goto(f"/bots/{bot}/settings/")
    press(page, "Reconnect")
    expect(page.get_by_text("Telegram delivers messages to this service.")).to_be_visible()

    del fakes[1].accounts[account.token]
    page.reload()
    expect(page.locator("[data-state=bad_token]").first).to_be_visible()
    page.goto(f"/bots/{bot}/settings/")
    expect(page.get_by_text("no longer works.")).to_be_visible()
    page.locator("#id_telegram_token").fill(fakes[1].new_account(account.id).token)
    press(page, "Save")
    expect(page.get_by_role("link", name=f"Open @{account.username}")).to_be_visible()
    expect(page.locator("[data-state=bad_token]")).to_have_count(0)
