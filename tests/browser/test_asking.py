import pytest
from playwright.sync_api import expect

from tests.asking.support import picks
from tests.browser.test_walk import make_bot, press
from tests.waiting import eventually

pytestmark = pytest.mark.system


def test_a_question_lists_people_and_a_line_opens_its_message(page, running, fakes):
    fakes[0].always("judge", picks("knee hurts"))
    fakes[0].always("widen", {"words": ["колено", "ache"]})
    account = make_bot(page, running, "Pet diary")
    eventually(lambda: account.webhook)
    for chat, text in ((1, "My knee hurts"), (1, "The <b>knee hurts</b> after a run"), (2, "My knee is fine")):
        running.write(account, text, chat)
    eventually(lambda: account.texts(1) and account.texts(2))

    press(page, "Ask", "link")
    page.get_by_label("Your question").fill("Who mentioned knee pain this month?")
    press(page, "Find people")
    expect(page.locator("#answer")).to_contain_text("Chats covered: 2 of 2.")
    expect(page.locator("#people > li")).to_have_count(1)
    expect(page.locator("#people")).to_contain_text("The <b>knee hurts</b> after a run")
    press(page, "Search all time")
    expect(page.locator("#answer")).to_contain_text("Period: all time")
    press(page, "Open the chat", "link")
    expect(page.locator(".message:target")).to_contain_text("after a run")
    page.go_back()
    press(page, "← All questions", "link")
    expect(page.locator("#questions li")).to_have_count(2)
