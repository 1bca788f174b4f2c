import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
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


def test_double_click_does_not_press_what_comes_next(page, running):
    account = make_bot(page, running, "Pet diary")
    playground, sent = page.url, []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
    page.locator("[data-say]").first.dblclick()
    say(page, "Last")
    expect(page.locator("#transcript").get_by_text("Last", exact=True)).to_be_visible()
    assert len(sent) == 2

    running.write(account, "hi")
    eventually(account.texts, 60)
    page.goto(f"{playground}chats/")
    page.locator("main a[href^='/chats/']").first.click()
    press(page, "Take over")
    hand_back = page.get_by_role("button", name="Hand back to the bot")
    hand_back.hover()
    page.wait_for_load_state()
    page.evaluate("addEventListener('submit', (event) => (event.preventDefault(), window.wasSent = true))")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("window.wasSent")
    hand_back.click()
    assert page.evaluate("window.wasSent")


@pytest.mark.parametrize(("tab", "label"), [("settings", "Greeting"), ("prompts", "System prompt")])
def test_back_brings_a_draft_back_but_not_over_a_newer_change(page, running, tab, label):
    make_bot(page, running, "Pet diary")
    address, other = f"{page.url}{tab}/", page.context.new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(address)
    box = page.get_by_label(label, exact=True)
    box.fill("Mine")
    page.goto("/help/")
    page.go_back()
    expect(box).to_have_value("Mine")

    page.goto("/help/")
    other.goto(address)
    other.get_by_label(label, exact=True).fill("Theirs")
    with other.expect_navigation():
        press(other, "Save")
    page.go_back()
    expect(box).to_have_value("Theirs")
