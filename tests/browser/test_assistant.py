import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.fakes.provider import use_all
from tests.waiting import eventually

pytestmark = pytest.mark.system


def test_tools_schedules_notes_and_the_failure_log(page, running, fakes):
    model = fakes[0]
    page.on("dialog", lambda dialog: dialog.accept())
    account = make_bot(page, running, "Pet diary")
    running.write(account, "hi")
    page.goto("/bots/new/?starter=personal-assistant.en")
    expect(page.get_by_label("Write first every day")).to_be_checked()
    press(page, "Create bot")

    press(page, "Tools", "link")
    expect(page.get_by_role("switch", name="Reminders")).to_be_checked()
    expect(page.get_by_label("Pet diary")).to_be_hidden()
    page.get_by_role("switch", name="Specialists").check()
    page.get_by_label("Pet diary").fill("Anything about the dog")
    press(page, "Save")

    press(page, "Playground", "link")
    calls = {
        "save_note": {"title": "Training plan", "text": "- Run on Tuesdays"},
        "set_reminder": {"text": "Stretch", "minutes": 90},
        "log_failure": {"what": "Morning run", "reason": "tired", "why": "slept badly"},
        "ask_specialist": {"specialist": "Pet diary", "question": "Can a puppy run with me?"},
    }
    model.next("reply", use_all(*calls.items()), "Not before one year.", "All done.")
    say(page, "Note my plan, remind me, and ask about the dog")
    expect(page.locator("#memory")).to_contain_text("Stretch")
    press(page, "Why this reply?", "link")
    expect(page.locator("ol.timeline")).to_contain_text("Asked Pet diary")

    press(page, "Notes", "link")
    press(page, "Failure log", "link")
    expect(page.locator(".gauge")).to_contain_text("Tired")
    press(page, "Notes", "link")
    press(page, "Training plan", "link")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Text").fill("- Run on Fridays")
    press(page, "Save")
    expect(page.locator(".diff ins")).to_contain_text("Fridays")

    press(page, "Schedules", "link")
    press(page, "Evening check-in", "link")
    page.get_by_label("Time", exact=True).fill("20:30")
    press(page, "Save")
    press(page, "Yes, schedule it")
    expect(page.get_by_text("Every day at 20:30")).to_be_visible()
    model.next("reply", "Did you run today?")
    press(page, "Try in the playground")
    expect(page.locator("#m4")).to_contain_text("Did you run today?")

    page.goto("/")
    page.get_by_role("link", name="Pet diary").click()
    press(page, "Schedules", "link")
    page.get_by_label("Send to").select_option("private")
    page.get_by_label("Text", exact=True).fill("The clinic is closed today")
    page.get_by_label("When").select_option("interval")
    expect(page.get_by_label("Date and time")).to_be_hidden()
    page.get_by_label("Minutes between messages").fill("5")
    press(page, "Schedule it")
    expect(page.get_by_text("more often than every 15 minutes")).to_be_visible()
    page.get_by_label("When").select_option("yearly")
    page.get_by_label("Month", exact=True).select_option("February")
    page.get_by_label("Day of the month").fill("30")
    page.get_by_label("Time", exact=True).fill("09:00")
    press(page, "Schedule it")
    expect(page.get_by_text("That month has no such day")).to_be_visible()
    page.get_by_label("When").select_option("now")
    press(page, "Schedule it")
    press(page, "Yes, send it")
    eventually(lambda: "The clinic is closed today" in account.texts(), 60)
