import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.support import reads_pairs

pytestmark = pytest.mark.system


def test_an_alert_and_a_question_reach_the_inbox_and_are_dealt_with(page, running, fakes):
    model = fakes[0]
    model.always("memory", reads_pairs)
    make_bot(page, running, "Pet diary")

    press(page, "Today", "link")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    press(page, "Getting called", "link")
    press(page, "Alerts", "link")
    expect(page.locator("#alerts")).to_contain_text("Worrying symptom")
    page.get_by_label("Title").fill("Overfed")
    expect(page.get_by_label("Value")).to_be_hidden()
    page.get_by_label("A memory field passes a test").check()
    page.get_by_label("Field", exact=True).select_option(label="Meals")
    page.get_by_label("Condition").select_option(label="is at least")
    page.get_by_label("Value").fill("many")
    press(page, "Add the alert")
    expect(page.get_by_text("Write a number to compare with.")).to_be_visible()
    page.get_by_label("Value").fill("5")
    press(page, "Add the alert")
    expect(page.locator("#alerts")).to_contain_text("Meals is at least 5")

    press(page, "Playground", "link")
    say(page, "Meals=6")
    expect(page.locator("#memory")).to_contain_text("6")
    model.next("reply", "I do not know. [unanswered]")
    say(page, "May he have <b>cheese</b>?")
    expect(page.locator("#m4 .text")).to_have_text("I do not know.")

    page.reload()
    press(page, "Inbox 2", "link")
    question, alert = page.locator("#items > li").all()
    expect(alert).to_contain_text("Meals: 6")
    question.get_by_text("Teach the bot the answer").click()
    expect(question.get_by_label("When somebody asks")).to_have_value("May he have <b>cheese</b>?")
    question.get_by_label("What the bot should answer").fill("A little, as a treat.")
    press(page, "Add the rule")
    expect(page.locator("#items > li")).to_have_count(1)
    press(page, "Open the chat", "link")
    expect(page.locator("#m1")).to_contain_text("Meals=6")
    page.go_back()
    press(page, "Mark done")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
