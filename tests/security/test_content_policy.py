"""Every page of a full workspace, in Chromium. The pages are fetched first, since Playwright's thread may not query."""

from urllib.parse import urlsplit

import pytest
from django.contrib.staticfiles import finders
from django.test import Client
from playwright.sync_api import sync_playwright

from tests.browser.conftest import CHROMIUM, NO_OTHER_HOST, QUIET, REPORT_VIOLATIONS
from tests.routes.world import address, every_route, furnish


@pytest.mark.skipif(CHROMIUM is None, reason="It needs Chromium on PATH.")
@pytest.mark.usefixtures("providers", "stripe")
@pytest.mark.system
def test_no_page_breaks_the_policy(keeper, owner, operator, model):
    ids, pages = furnish(keeper, "Rex", model) | {"uidb36": "1"}, {}
    routes = {route for route in every_route() if route != "healthz" and not route.startswith(("api/", "webhooks/"))}
    for who, client in {"visitor": Client(), "owner": owner.browser(), "operator": operator}.items():
        for route in routes | {"no-such-page/"}:
            is_admins = route.startswith("admin/")
            if is_admins == (who == "operator") and not (is_admins and "<" in route):
                answer = client.get(path := address(route, ids))
                if answer["Content-Type"].startswith("text/html") and answer.content:
                    pages[f"/{who}{path}"] = answer
    assert len(pages) > 60

    def serve(route):
        if answer := pages.get(path := urlsplit(route.request.url).path):
            assert "unsafe" not in answer["Content-Security-Policy"]
            route.fulfill(headers=dict(answer.headers), body=answer.content)
        elif path.startswith("/static/"):
            route.fulfill(path=finders.find(path.removeprefix("/static/")))
        else:
            route.fulfill(status=204)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, NO_OTHER_HOST]).new_page()
        page.route("**", serve)
        page.add_init_script(REPORT_VIOLATIONS)
        said = []
        page.on("console", lambda message: said.append(message.text))
        for path in pages:
            page.goto(f"http://127.0.0.1{path}")
    assert [text for text in said if " breaks " in text] == []
