"""The `page` fixture fails a test on any violation. These tests open the pages that no other one does."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press

pytestmark = [pytest.mark.system, pytest.mark.parametrize("page", ["desktop"], indirect=True)]

SMUGGLED = """() => new Promise((report) => {
    addEventListener("securitypolicyviolation", (event) => report(event.effectiveDirective));
    document.head.append(Object.assign(document.createElement("script"), {textContent: "window.ran = true"}));
})"""


def test_inline_script_does_not_run_and_is_noticed(page, faults):
    page.goto("/")
    assert (page.evaluate(SMUGGLED), page.evaluate("window.ran")) == ("script-src-elem", None)
    assert any("breaks script-src" in fault for fault in faults)
    faults.clear()


def test_pages_of_the_account_the_operator_and_the_api(page, running):
    make_bot(page, running, "Pet diary", plan=None)
    page.goto("/accounts/email/")
    email = page.locator("main strong").first.inner_text()
    page.get_by_label("Email").fill(f"new-{email}")
    press(page, "Get the link")
    expect(page.get_by_text(f"new-{email} is not confirmed yet")).to_be_visible()
    press(page, "Cancel the change")
    expect(page.get_by_text(f"new-{email} is not confirmed yet")).to_be_hidden()
    for path in ("/accounts/password/change/", "/accounts/reauthenticate/", "/accounts/logout/", "/terms/"):
        page.goto(path)

    assert running.run("make_operator", email).returncode == 0
    page.route("**/favicon.ico", lambda route: route.fulfill(status=204))  # Django's admin names no icon.
    page.goto("/admin/")
    for path in page.locator("#content-main a").evaluate_all("links => [...new Set(links.map((one) => one.href))]"):
        page.goto(path)
        if (first_row := page.locator("#result_list tbody th a").first).count():
            page.goto(first_row.get_attribute("href"))

    page.goto("/api/v1/docs/")
    page.get_by_text("Talk to a bot").click()
    press(page, "Try it out")
    expect(page.get_by_role("button", name="Execute")).to_be_visible()
    press(page, "Authorize")
    expect(page.get_by_text("Available authorizations")).to_be_visible()
