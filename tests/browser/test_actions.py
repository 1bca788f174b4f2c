import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.fakes.provider import use

pytestmark = pytest.mark.system


def test_an_owner_makes_an_action_tries_it_and_confirms_a_call(page, running, fakes, website):
    make_bot(page, running, "Fitness coach")
    press(page, "Connections", "link")
    press(page, "New action", "link")
    page.get_by_label("Title").fill("Book a session")
    page.get_by_label("When should the bot use it?").fill("When somebody wants to train.")
    page.get_by_label("Method").select_option("POST")
    page.get_by_label("Address", exact=True).fill(f"{website.url}/days/{{date}}")
    page.get_by_label("Name in your system").first.fill("day")
    page.get_by_label("Kind").first.select_option(label="Date")
    page.get_by_label("What it is").first.fill("Day")
    page.get_by_label("It changes something").check()
    press(page, "Add the action")
    expect(page.get_by_text("There is no parameter named date.")).to_be_visible()
    page.get_by_label("Address", exact=True).fill(f"{website.url}/days/{{day}}")
    press(page, "Add the action")

    page.get_by_label("Day", exact=True).fill("2030-03-01")
    press(page, "Send the request")
    expect(page.get_by_text("It works.")).to_be_visible()

    press(page, "Playground", "link")
    fakes[0].next("reply", use("book_a_session", day="2030-03-02"), "Please check it.", "Booked.")
    say(page, "Book me in")
    expect(page.get_by_text("Day: 2030-03-02")).to_be_visible()
    assert len(website.heard) == 1
    press(page, "✅ Confirm")
    expect(page.get_by_text("Booked.")).to_be_visible()
    assert [one.path for one in website.heard] == ["/days/2030-03-01", "/days/2030-03-02"]
