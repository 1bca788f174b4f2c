import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, say
from tests.fakes.provider import Fail

pytestmark = pytest.mark.system


def test_an_owner_dismisses_one_problem_and_sees_the_other_go_when_it_is_mended(page, running, fakes):
    make_bot(page, running, "Fitness coach")
    playground = re.search(r"/bots/[\w-]+/", page.url)[0]
    for status, cause in ((402, "model_quota"), (401, "model_key")):
        fakes[0].always("reply", Fail(status))
        say(page, "Hello")
        expect(page.locator(f"#warnings [data-problem={cause}]")).to_be_visible()

    page.goto(f"{playground}health/")
    expect(page.get_by_text("No reply has been sent yet.")).to_be_visible()
    page.locator("[data-problem=model_quota]").get_by_role("button", name="Dismiss").click()
    expect(page.locator("[data-problem=model_quota]")).to_have_count(0)
    expect(page.locator("[data-problem=model_key]")).to_be_visible()

    fakes[0].always("reply", "Back again")
    page.goto(playground)
    say(page, "Hello")
    expect(page.locator("#transcript")).to_contain_text("Back again")
    page.goto(f"{playground}health/")
    expect(page.get_by_text("None is open.")).to_be_visible()
