"""Every form of the web admin, sent twice and sent from an older tab."""

import re

import pytest
from django.urls import resolve

from apps.accounts.models import ApiKey
from apps.core.models import Submission
from apps.dashboard import repeats
from apps.integrations.models import Action, McpServer, Site, Webhook
from tests.dashboard.forms import form_with, forms_of
from tests.routes.test_walk import PAGES, stored, table
from tests.routes.world import address, furnish
from tests.support import rows

pytestmark = pytest.mark.usefixtures("providers")

POSTED = [route for route, statuses in table(PAGES).items() if "POST" in statuses]
TYPED = {"email": "other@example.com", "text": "Typed", "textarea": "Typed"}
# These show values to start from, but what they save is new, or is checked in a way of its own.
NOT_EDITS = re.compile(
    r"bots/new|/(alerts|models|documents|webhooks|schedules|sites|actions/new|members|fill|columns|rule)/$|imports/"
)


@pytest.fixture
def world(keeper, model, website, stripe):
    """Every address that a button may call is the fake website's."""
    ids = furnish(keeper, "Zanzibar", model)
    for kind in (Action, McpServer, Site):
        rows(kind).update(url=f"{website.url}/")
    rows(Webhook).update(url=f"{website.url}/", secret="whsec_c2VjcmV0")
    return ids


def pages(browser, ids):
    for route, statuses in table(PAGES).items():
        if "GET" in statuses and (page := browser.get(address(route, ids))).get("Content-Type", "").startswith(
            "text/html"
        ):
            yield page


def data():
    return [row for row in stored() if "led_to" not in row[0]], rows(ApiKey).count()


def filled(form, website):
    empty = {name: kind for name, kind in form.editable.items() if form.values.get(name) == [""]}
    wanted = ("name", "title", "text", "note-text", "condition", "question", "email", "url", "label", "value")
    typed = TYPED | {"url": f"{website.url}/new"}
    return {name: typed[kind] for name, kind in empty.items() if name in wanted and kind in typed}


def test_every_route_that_takes_a_form_holds_a_repeat_back(world, owner, monkeypatch):
    earlier = Submission(state=Submission.State.DONE, led_to="/first/")
    monkeypatch.setattr(repeats, "claim", lambda new, on_purpose: setattr(earlier, "key", new.key) or earlier)
    browser = owner.browser()
    for route in (*POSTED, "join/<secret>/"):
        assert browser.post(address(route, world), {"csrfmiddlewaretoken": "x"}).get("Location") == "/first/", route


def test_no_form_on_any_page_acts_twice(world, owner, website):
    browser, found = owner.browser(), {}
    for page in pages(browser, world):
        for form in forms_of(page):
            found.setdefault((resolve(form.address.partition("?")[0]).url_name, *form.values), form)
    # What removes things goes last, and what removes the most is the very last.
    last = ["revoke", "remove", "delete", "disconnect", "erase", "delete-bot", "remove-member"]
    acted = set()
    for key in sorted(found, key=lambda key: max((n for n, word in enumerate(last) if word in key[0]), default=-1)):
        if key[0] in ("account_logout", "preferences"):
            continue
        form, before = found[key], data()
        form.values |= filled(form, website)
        first, once = form.send(browser, follow=False), data()
        second = form.send(browser, follow=False)
        assert data() == once, key
        if once != before:
            acted.add(key[0])
            assert second.status_code == 302, key
            assert second.url == first.get("Location", second.url), key
    assert acted >= {"api-keys", "members", "alerts", "web-chat-secret", "webhook", "new-invite-link", "playground"}


def test_every_edit_form_says_what_it_started_from(world, owner):
    blind = set()
    for page in pages(owner.browser(), world):
        for form in forms_of(page):
            shows_values = any(any(form.values.get(name, ())) for name in form.editable)
            if shows_values and not any(re.search("(seen|version)$", name) for name in form.values):
                blind.add(form.address)
    assert {one for one in blind if not NOT_EDITS.search(one)} == set()


def test_older_tab_never_saves_over_a_newer_change(world, owner, website):
    browser = owner.browser()
    changes = {
        "alerts/<alert>/": ("title", "Theirs", "Mine"),
        "bots/<bot>/settings/": ("greeting", "Theirs", "Mine"),
        "bots/<bot>/prompts/": ("system_prompt", "Theirs", "Mine"),
        "bots/<bot>/web-chat/": ("visitor_cap", "7", "8"),
        "bots/<bot>/webhooks/<webhook>/": ("url", f"{website.url}/theirs", f"{website.url}/mine"),
        "mcp-servers/<mcpserver>/": ("name", "Theirs", "Mine"),
        "mcp-tools/<mcptool>/": ("argument_0", "user.name", "user.id"),
        "actions/<http_action>/": ("title", "Theirs", "Mine"),
        "documents/<document>/": ("description", "Theirs", "Mine"),
        "notes/<note>/": ("title", "Theirs", "Mine"),
        "schedules/<schedule>/": ("text", "Theirs " * 40 + "too", "Mine"),
        "bots/<bot>/handoff/": ("hand_back_minutes", "15", "60"),
        "bots/<bot>/digest/": ("silent_days", "5", "6"),
        "bots/<bot>/buttons/": ("starter_buttons", "Theirs", "Mine"),
        "sites/<site>/": ("most_pages", "5", "6"),
        "workspaces/<workspace>/members/": ("name", "Theirs", "Mine"),
    }
    for route, (name, theirs, mine) in changes.items():

        def opened(route=route, name=name):
            return form_with(browser.get(address(route, world)), name)

        idle, busy = opened(), opened()
        opened().send(browser, **{name: theirs})
        idle.send(browser)
        refused = busy.send(browser, **{name: mine})
        assert opened().values[name] == [theirs], route
        assert re.search("Meanwhile|while you were", refused.text), route
        assert len(theirs) < 200 or "<ins>Mine</ins>" in refused.text
        form_with(refused, name).send(browser)
        assert opened().values[name] == [mine], route
