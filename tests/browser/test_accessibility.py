"""Every page, rendered once by Django's test client and shown to axe-core in Chromium."""

from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.contrib.staticfiles import finders
from django.test import Client

from apps.dashboard.help import pages_in
from tests.browser.conftest import SCREENS, launched
from tests.routes.test_walk import OPEN, PAGES, PERSONAL, table
from tests.routes.world import address, furnish

pytestmark = pytest.mark.system

# Two looks show a page on both screens and in both themes. The menus differ by screen, so they get the other two.
LOOKS = [("phone", "light"), ("desktop", "dark")]
OTHER_LOOKS = [("phone", "dark"), ("desktop", "light")]
NOT_OURS = "api/v1/docs/"  # Swagger UI draws it.
MENUS = ".menu, .places details"
UNFOLD = "selector => document.querySelectorAll(selector).forEach((details) => (details.open = true))"
VIOLATIONS = """async (theme) => {
    document.documentElement.dataset.theme = theme;
    document.getAnimations().forEach((animation) => animation.cancel());
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    const found = violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`));
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [...found, "wider than the screen"] : found;
}"""


def rendered(client, paths):
    """In Russian, whose words are the longer. Whatever redirects or is not HTML is left out."""
    answers = {path: client.get(path, headers={"Accept-Language": "ru"}) for path in paths}
    return {
        path: answer.text
        for path, answer in answers.items()
        if answer.status_code != 302 and answer.get("Content-Type", "").startswith("text/html")
    }


class Viewer:
    """Shows HTML in one tab, and answers all its requests itself."""

    def __init__(self, browser, parts):
        self.page, self.parts, self.html = browser.new_page(), parts, ""
        self.page.route("**/*", self.answer)

    def answer(self, route):
        path = urlsplit(route.request.url).path
        if route.request.is_navigation_request():
            route.fulfill(body=self.html, content_type="text/html; charset=utf-8")
        elif path.startswith("/static/"):
            route.fulfill(path=finders.find(path.removeprefix("/static/")))
        elif path in self.parts:
            route.fulfill(body=self.parts[path], content_type="text/html; charset=utf-8")
        else:
            route.fulfill(status=204)

    def faults(self, path, html, unfold, looks):
        self.html = html
        self.page.goto(f"http://127.0.0.1{path}")
        self.page.evaluate(AXE_SCRIPT)
        self.page.evaluate(UNFOLD, unfold)
        for screen, theme in looks:
            self.page.set_viewport_size(SCREENS[screen]["viewport"])
            yield from (f"{path} ({screen}, {theme}) {fault}" for fault in self.page.evaluate(VIOLATIONS, theme))


def test_no_page_has_a_serious_violation_or_is_wider_than_a_phone(keeper, owner, stranger, model, providers, stripe):
    ids = furnish(keeper, "Зелёный лист", model) | {"key": "k", "uidb36": "1"}
    owner.call("PATCH", f"bots/{keeper.id}/web-chat/", {"enabled": True})
    own, public = ([route for route, methods in table(text).items() if "GET" in methods] for text in (PAGES, OPEN))
    public.remove(NOT_OURS)
    helps = [page.get_absolute_url() for page in pages_in("ru").values()]
    inside = rendered(owner.browser(), [address(route, ids) for route in (*own, *PERSONAL)])
    outside = rendered(Client(), [*(address(route, ids) for route in (*public, *PERSONAL)), *helps])
    newcomer = rendered(stranger.browser(), ["/", "/bots/new/?starter="])
    stranger.set_plan("free")
    on_free = rendered(stranger.browser(), [f"/bots/{stranger.bot().id}/", stranger.address("billing")])
    parts = {path: html for path, html in inside.items() if "<html" not in html}
    pages = [page for some in (inside, outside, newcomer, on_free) for page in some.items() if "<html" in page[1]]
    today = f"/bots/{keeper.id}/attention/"
    assert {today, f"/chat/{keeper.id}/", "/accounts/login/", "/help/"} <= dict(pages).keys()

    # Django refuses queries in a thread where Playwright runs, so this browser lives only between them.
    # pytest-django runs tests with a database first, before the other tests have started theirs.
    with launched() as browser:
        viewer, faults = Viewer(browser, parts), []
        for path, html in pages:
            faults += viewer.faults(path, html, f"details:not({MENUS})", LOOKS)
        for menu in MENUS.split(", "):
            faults += viewer.faults(today, inside[today], menu, LOOKS + OTHER_LOOKS)
    assert not faults, "\n".join(faults)
