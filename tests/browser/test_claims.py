import uuid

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


def test_owner_who_is_left_a_workspace_chooses_whether_it_uses_their_allowance(page, running):
    page.on("dialog", lambda dialog: dialog.accept())
    make_bot(page, running, "Pet diary", plan=None)
    maker, email = page.context.cookies(), f"{uuid.uuid4().hex[:8]}@example.com"
    page.goto("/billing/")
    members = page.url.replace("/billing/", "/members/")
    page.goto(members)
    page.get_by_label("Email").fill(email)
    page.get_by_label("Role").select_option("owner")
    press(page, "Invite")
    link = page.get_by_label("Link", exact=True).input_value()

    page.context.clear_cookies()
    page.goto(link)
    press(page, "Sign up to join", "link")
    page.get_by_label("Password").fill("tall green horse")
    press(page, "Create my account")
    page.get_by_label("Do not lend my Free allowance").check()
    press(page, "Accept the invitation")
    expect(page.get_by_text("You have joined")).to_be_visible()
    heir = page.context.cookies()

    page.context.add_cookies(maker)
    page.goto(members)
    press(page, "Leave")
    expect(page.get_by_text("You have left the workspace.")).to_be_visible()

    page.context.add_cookies(heir)
    page.goto("/")
    expect(page.get_by_text("No allowance", exact=True)).to_be_visible()
    press(page, "Open Members", "link")
    press(page, "Lend my Free allowance")
    expect(page.get_by_role("button", name="Stop lending it")).to_be_visible()
    expect(page.get_by_text("No owner lends")).to_have_count(0)
