import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press
from tests.waiting import eventually

pytestmark = pytest.mark.system


def type_while_requests_wait(page, texts):
    held = []
    page.route(page.url, lambda route: held.append(route) if not held else route.continue_())
    for text in texts:
        page.get_by_label("Message").press_sequentially(text)
        page.keyboard.press("Enter")
    expect(page.get_by_label("Message")).to_have_value("")
    eventually(lambda: page.wait_for_timeout(50) or held, 60)
    held[0].continue_()


def test_quick_messages_stay_apart_and_back_sends_no_second_broadcast(page, running):
    account = make_bot(page, running, "Pet diary")
    playground = page.url
    type_while_requests_wait(page, ["one", "two", "two", "three"])
    said = page.locator("#transcript").get_by_text
    for text, times in (("three", 1), ("two", 2), ("one", 1)):
        expect(said(text, exact=True)).to_have_count(times)

    running.write(account, "hi")
    eventually(account.texts, 60)
    page.goto(f"{playground}schedules/")

    def fill_in_and_send():
        page.get_by_label("Send to").select_option("private")
        page.get_by_label("Text", exact=True).fill("Closed today")
        page.get_by_label("When").select_option("now")
        press(page, "Schedule it")

    fill_in_and_send()
    expect(page.get_by_text("Send this to 1 chat now?")).to_be_in_viewport()
    press(page, "Yes, send it")
    expect(page.get_by_text("It is on its way")).to_be_visible()
    made = page.url
    page.evaluate("history.go(-2)")
    page.wait_for_url(f"{playground}schedules/")
    fill_in_and_send()
    expect(page.get_by_role("heading", name="This was already done")).to_be_visible()
    press(page, "See the result", "link")
    expect(page).to_have_url(made)
    eventually(lambda: "Closed today" in account.texts(), 60)
    assert account.texts().count("Closed today") == 1
