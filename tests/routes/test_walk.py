"""Every route, as an anonymous visitor, a stranger and a viewer."""

import io
import json
import re
import zipfile

import pytest
from django import db
from django.apps import apps
from django.core.management import call_command
from django.test import Client
from django.urls import resolve

from apps.api.unknown_fields import Route
from tests.routes.world import address, every_route, furnish

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
pytestmark = pytest.mark.usefixtures("providers")

SECRET = "Zanzibar"
NO_WORDS = "telegram|embeddings|audience"  # Parts of pages that, asked for bare, show nobody's text.
BODY = {"text": "x", "name": "x", "value": "x", "role": "owner", "paused": True, "to": 0, "password": "x"}
FORM = {"text": "x", "name": "x", "value": "x", "label": "Name", "role": "owner", "paused": "yes", "to": "0"}

# Each route, with the status that each of its methods gives a viewer. A new route fails the walk until it is listed.
PAGES = """
bots/new/                                               GET 403  POST 403
bots/new/fields/                                        POST 403
bots/<bot>/                                             GET 200  POST 403
bots/<bot>/press/                                       POST 403
bots/<bot>/start-over/                                  POST 403
bots/<bot>/chats/                                       GET 200
bots/<bot>/chats/csv/                                   GET 200
bots/<bot>/diary/csv/                                   GET 200
bots/<bot>/prompts/                                     GET 200  POST 403
bots/<bot>/fields/                                      POST 403
bots/<bot>/prompts/versions/                            GET 200
bots/<bot>/prompts/versions/<number>/                   GET 200
bots/<bot>/prompts/versions/<number>/restore/           POST 403
bots/<bot>/rehearsals/                                  POST 403
bots/<bot>/rehearsals/chats/                            POST 403
bots/<bot>/fill/                                        GET 200  POST 403
bots/<bot>/rebuild/                                     GET 200  POST 403
bots/<bot>/access/                                      GET 200  POST 403
bots/<bot>/access/admin-link/                           POST 403
bots/<bot>/access/invite-links/                         POST 403
bots/<bot>/access/review/                               POST 403
bots/<bot>/health/                                      GET 200
bots/<bot>/health/telegram/                             GET 200
bots/<bot>/parked/retry/                                POST 403
bots/<bot>/reconnect/                                   POST 403
bots/<bot>/problems/dismiss/                            POST 403
bots/<bot>/settings/                                    GET 200  POST 403
bots/<bot>/disconnect/                                  POST 403
bots/<bot>/delete/                                      GET 403  POST 403
bots/<bot>/rules/                                       GET 200  POST 403
bots/<bot>/rules/fetched/                               GET 200
bots/<bot>/questions/                                   GET 200  POST 403
questions/<inquiry>/                                    GET 200
questions/<inquiry>/delete/                             POST 403
bots/<bot>/prompts/split/                               GET 200  POST 403
bots/<bot>/documents/                                   GET 200  POST 403
bots/<bot>/embeddings/                                  GET 200
rules/<rule>/                                           GET 200  POST 403
rules/<rule>/share/                                     POST 403
rules/<rule>/restore/                                   POST 403
rules/<rule>/delete/                                    POST 403
bots/<bot>/sites/                                       GET 200  POST 403
sites/<site>/                                           GET 200  POST 403
sites/<site>/refresh/                                   POST 403
sites/<site>/delete/                                    POST 403
site-pages/<sitepage>/exclude/                          POST 403
documents/<document>/                                   GET 200  POST 403
documents/<document>/file/                              GET 200
documents/<document>/delete/                            POST 403
bots/<bot>/cards/                                       GET 200
bots/<bot>/cards/switch/                                POST 403
bots/<bot>/tasks/                                       GET 200
bots/<bot>/suggestions/                                 GET 200
bots/<bot>/card-runs/                                   GET 200  POST 403
bots/<bot>/card-runs/stop/                              POST 403
bots/<bot>/obsidian/                                    GET 200
bots/<bot>/imports/                                     GET 200  POST 403
bots/<bot>/sync/                                        GET 200  POST 403
bots/<bot>/sync/chats/                                  POST 403
bots/<bot>/sync/now/                                    POST 403
bots/<bot>/sync/sign-out/                               POST 403
cards/<card>/                                           GET 200
cards/<card>/rename/                                    POST 403
cards/<card>/merge/                                     GET 200  POST 403
cards/<card>/split/                                     GET 200  POST 403
cards/<card>/delete/                                    POST 403
statements/<claim>/tick/                                POST 403
statements/<claim>/delete/                              POST 403
suggestions/<match>/                                    POST 403
imports/<upload>/                                       GET 200  POST 403
imports/<upload>/columns/                               GET 200  POST 403
imports/<upload>/cards/                                 POST 403
imports/<upload>/delete/                                POST 403
remembot_vault.py                                       GET 200
bots/<bot>/attention/                                   GET 200
bots/<bot>/actions/                                     GET 200
bots/<bot>/actions/new/                                 GET 403  POST 403
actions/<http_action>/                                  GET 403  POST 403
actions/<http_action>/delete/                           POST 403
bots/<bot>/alerts/                                      GET 200  POST 403
bots/<bot>/web-chat/                                    GET 200  POST 403
bots/<bot>/web-chat/secret/                             GET 302  POST 403
bots/<bot>/handoff/                                     GET 200  POST 403
bots/<bot>/digest/                                      GET 200  POST 403
alerts/<alert>/                                         GET 200  POST 403
bots/<bot>/webhooks/                                    GET 200  POST 403
bots/<bot>/webhooks/<webhook>/                          GET 200  POST 403
bots/<bot>/webhooks/<webhook>/switch/                   POST 403
bots/<bot>/webhooks/<webhook>/test/                     POST 403
bots/<bot>/webhooks/<webhook>/replay/                   POST 403
bots/<bot>/webhooks/<webhook>/delete/                   POST 403
alerts/<alert>/delete/                                  POST 403
bots/<bot>/mcp-servers/                                 GET 200  POST 403
mcp-servers/<mcpserver>/                                GET 200  POST 403
mcp-servers/<mcpserver>/check/                          POST 403
mcp-servers/<mcpserver>/delete/                         POST 403
mcp-tools/<mcptool>/                                    GET 200  POST 403
mcp-tools/<mcptool>/switch-off/                         POST 403
mcp-tools/<mcptool>/delete/                             POST 403
attention/<item>/                                       POST 403
messages/<message>/rule/                                GET 200  POST 403
workspaces/<workspace>/inbox/                           GET 200
bots/<bot>/tools/                                       GET 200  POST 403
bots/<bot>/buttons/                                     GET 200  POST 403
bots/<bot>/audience/                                    GET 200
bots/<bot>/schedules/                                   GET 200  POST 403
bots/<bot>/notes/                                       GET 200
bots/<bot>/vault/                                       GET 200
bots/<bot>/failure-log/                                 GET 200
schedules/<schedule>/                                   GET 200  POST 403
schedules/<schedule>/switch/                            POST 403
schedules/<schedule>/try/                               POST 403
schedules/<schedule>/delete/                            POST 403
notes/<note>/                                           GET 200  POST 403
notes/<note>/restore/                                   POST 403
notes/<note>/delete/                                    POST 403
failure-log/<failure>/delete/                           POST 403
traits/<trait>/delete/                                  POST 403
chats/<chat>/                                           GET 200  POST 403
chats/<chat>/search/                                    GET 200
chats/<chat>/tag/                                       POST 403
chats/<chat>/pause/                                     POST 403
chats/<chat>/memory/                                    GET 200  POST 403
chats/<chat>/memory/retry/                              POST 403
chats/<chat>/timeline/                                  GET 200
chats/<chat>/roll-back/                                 POST 403
chats/<chat>/diary/                                     GET 200
chats/<chat>/diary/csv/                                 GET 200
chats/<chat>/private-notes/                             POST 403
private-notes/<privatenote>/delete/                     POST 403
chats/<chat>/summaries/                                 GET 200
chats/<chat>/data/                                      GET 200
chats/<chat>/export/                                    GET 200
chats/<chat>/erase/                                     POST 403
entries/<entry>/pin/                                    POST 403
entries/<entry>/delete/                                 POST 403
messages/<message>/why/                                 GET 200
messages/<message>/resend/                              POST 403
people/<person>/export/                                 GET 200
people/<person>/erase/                                  POST 403
people/<person>/block/                                  POST 403
rehearsals/<replay>/                                    GET 200
rebuilds/<replay>/cancel/                               POST 403
links/<link>/revoke/                                    POST 403
standings/<user_access>/                                POST 403
workspaces/<workspace>/                                 GET 302
workspaces/<workspace>/members/                         GET 200  POST 403
workspaces/<workspace>/allowance/                       POST 403
workspaces/<workspace>/rename/                          POST 403
workspaces/<workspace>/billing/                         GET 200
workspaces/<workspace>/billing/checkout/                POST 403
workspaces/<workspace>/billing/return/                  GET 302
workspaces/<workspace>/billing/portal/                  POST 403
workspaces/<workspace>/billing/cancel/                  POST 403
workspaces/<workspace>/billing/bots/                    POST 403
workspaces/<workspace>/usage/                           GET 200
workspaces/<workspace>/models/                          GET 200  POST 403
workspaces/<workspace>/models/duties/                   POST 403
provider-keys/<ownkey>/check/                           POST 403
provider-keys/<ownkey>/remove/                          POST 403
billing/                                                GET 302
members/<member>/role/                                  POST 403
members/<member>/remove/                                POST 403
invitations/<invitation>/revoke/                        POST 403
keys/                                                   GET 200  POST 200
keys/<key>/revoke/                                      POST 404
account/                                                GET 200
account/delete/                                         GET 200  POST 200
"""
API = """
api/v1/bots/                                            GET 200  POST 403
api/v1/bots/<bot>/questions/                            GET 200  POST 403
api/v1/questions/<question>/                            GET 200  DELETE 403
api/v1/starters/                                        GET 200
api/v1/bots/<bot>/                                      GET 200  PATCH 403  DELETE 403
api/v1/bots/<bot>/messages/                             POST 403
api/v1/bots/<bot>/chats/                                GET 200
api/v1/bots/<bot>/table/                                GET 200
api/v1/bots/<bot>/table/csv/                            GET 200
api/v1/bots/<bot>/prompt-versions/                      GET 200
api/v1/bots/<bot>/prompt-versions/<number>/             GET 200
api/v1/bots/<bot>/prompt-versions/<number>/restore/     POST 403
api/v1/bots/<bot>/rehearsals/                           POST 403
api/v1/bots/<bot>/fill/                                 GET 200  POST 403  DELETE 403
api/v1/bots/<bot>/fill/estimate/                        GET 200
api/v1/bots/<bot>/rebuild/                              GET 200  POST 403  DELETE 403
api/v1/bots/<bot>/rebuild/estimate/                     GET 200
api/v1/bots/<bot>/admin-link/                           POST 403
api/v1/bots/<bot>/invite-links/                         GET 403  POST 403
api/v1/bots/<bot>/standings/                            GET 200  POST 403
api/v1/bots/<bot>/blocks/                               POST 403
api/v1/bots/<bot>/health/                               GET 200
api/v1/bots/<bot>/reconnect/                            POST 403
api/v1/bots/<bot>/problems/                             DELETE 403
api/v1/bots/<bot>/problems/<problem>/                   DELETE 403
api/v1/bots/<bot>/activity/                             GET 200
api/v1/bots/<bot>/reactions/                            GET 200
api/v1/bots/<bot>/undelivered/                          GET 200
api/v1/chats/<chat>/                                    GET 200  PATCH 403  DELETE 403
api/v1/bots/<bot>/rules/                                GET 200  POST 403
api/v1/bots/<bot>/rules/fetched/                        GET 400
api/v1/bots/<bot>/documents/                            GET 200  POST 403
api/v1/bots/<bot>/imports/                              GET 200  POST 403
api/v1/bots/<bot>/embeddings/                           GET 200
api/v1/rules/<rule>/                                    GET 200  PATCH 403  DELETE 403
api/v1/rules/<rule>/restore/                            POST 403
api/v1/rules/<rule>/share/                              POST 403
api/v1/bots/<bot>/sites/                                GET 200  POST 403
api/v1/sites/<site>/                                    GET 200  PATCH 403  DELETE 403
api/v1/sites/<site>/refresh/                            POST 403
api/v1/sites/<site>/pages/                              GET 200
api/v1/site-pages/<sitepage>/                           PATCH 403
api/v1/documents/<document>/                            GET 200  PATCH 403  DELETE 403
api/v1/documents/<document>/file/                       GET 200
api/v1/documents/<document>/passages/                   GET 200
api/v1/imports/<import>/                                GET 200  DELETE 403
api/v1/imports/<import>/chats/                          GET 200
api/v1/imports/<import>/mapping/                        GET 200  POST 403
api/v1/imports/<import>/start/                          POST 403
api/v1/imports/<import>/cards/                          POST 403
api/v1/bots/<bot>/sync/                                 GET 200  POST 403  DELETE 403
api/v1/bots/<bot>/sync/now/                             POST 403
api/v1/bots/<bot>/sync/chats/                           GET 200  POST 403
api/v1/bots/<bot>/cards/                                GET 200
api/v1/bots/<bot>/tasks/                                GET 200
api/v1/bots/<bot>/suggestions/                          GET 200
api/v1/bots/<bot>/card-runs/                            GET 200  POST 403  DELETE 403
api/v1/cards/<card>/                                    GET 200  PATCH 403  DELETE 403
api/v1/cards/<card>/merge/                              POST 403
api/v1/cards/<card>/split/                              POST 403
api/v1/statements/<statement>/                          PATCH 403  DELETE 403
api/v1/suggestions/<suggestion>/                        DELETE 403
api/v1/attention/                                       GET 200
api/v1/attention/<item>/                                GET 200  PATCH 403
api/v1/bots/<bot>/attention/                            GET 200
api/v1/bots/<bot>/actions/                              GET 200  POST 403
api/v1/actions/<action>/                                GET 200  PATCH 403  DELETE 403
api/v1/actions/<action>/try/                            POST 403
api/v1/bots/<bot>/alerts/                               GET 200  POST 403
api/v1/bots/<bot>/web-chat/                             GET 200  PATCH 403
api/v1/bots/<bot>/web-chat/secret/                      POST 403  DELETE 403
api/v1/bots/<bot>/digest/                               GET 200  PATCH 403
api/v1/bots/<bot>/digest/figures/                       GET 200
api/v1/webhooks/                                        GET 200  POST 403
api/v1/webhooks/<webhook>/                              GET 200  PATCH 403  DELETE 403
api/v1/webhooks/<webhook>/deliveries/                   GET 200
api/v1/webhooks/<webhook>/secret/                       POST 403
api/v1/webhooks/<webhook>/test/                         POST 403
api/v1/webhooks/<webhook>/replay/                       POST 403
api/v1/webhooks/<webhook>/deliveries/<delivery>/replay/ POST 403
api/v1/alerts/<alert>/                                  GET 200  PATCH 403  DELETE 403
api/v1/bots/<bot>/mcp-servers/                          GET 200  POST 403
api/v1/mcp-servers/<mcpserver>/                         GET 200  PATCH 403  DELETE 403
api/v1/mcp-servers/<mcpserver>/check/                   POST 403
api/v1/mcp-servers/<mcpserver>/tools/                   GET 200
api/v1/mcp-tools/<mcptool>/                             GET 200  PATCH 403  DELETE 403
api/v1/messages/<message>/rule/                         POST 403
api/v1/bots/<bot>/specialists/                          GET 200  PUT 403
api/v1/bots/<bot>/audience/                             GET 200
api/v1/bots/<bot>/schedules/                            GET 200  POST 403
api/v1/bots/<bot>/notes/                                GET 200
api/v1/bots/<bot>/vault/                                GET 200
api/v1/bots/<bot>/failure-log/                          GET 200
api/v1/bots/<bot>/failure-log/reasons/                  GET 200
api/v1/schedules/<schedule>/audience/                   GET 200
api/v1/schedules/<schedule>/                            GET 200  PATCH 403  DELETE 403
api/v1/notes/<note>/                                    GET 200  PATCH 403  DELETE 403
api/v1/notes/<note>/versions/                           GET 200
api/v1/failure-log/<setback>/                           DELETE 403
api/v1/people/<person>/profile/                         GET 200
api/v1/traits/<trait>/                                  DELETE 403
api/v1/chats/<chat>/search/                             GET 200
api/v1/chats/<chat>/tag/                                POST 403
api/v1/chats/<chat>/messages/                           GET 200  POST 403
api/v1/chats/<chat>/export/                             GET 200
api/v1/chats/<chat>/people/                             GET 200
api/v1/chats/<chat>/memory/                             GET 200  PUT 403
api/v1/chats/<chat>/memory/entries/                     POST 403
api/v1/chats/<chat>/memory/failures/                    GET 200
api/v1/chats/<chat>/memory/retry/                       POST 403
api/v1/chats/<chat>/memory/versions/                    GET 200
api/v1/chats/<chat>/memory/rollback/                    POST 403
api/v1/chats/<chat>/diary/                              GET 200
api/v1/chats/<chat>/diary/csv/                          GET 200
api/v1/bots/<bot>/diary/csv/                            GET 200
api/v1/chats/<chat>/private-notes/                      GET 200  POST 403
api/v1/private-notes/<privatenote>/                     PATCH 403  DELETE 403
api/v1/chats/<chat>/summaries/                          GET 200
api/v1/entries/<entry>/                                 PATCH 403  DELETE 403
api/v1/messages/<message>/trace/                        GET 200
api/v1/messages/<message>/reply/                        GET 200
api/v1/messages/<message>/resend/                       POST 403
api/v1/people/<person>/                                 DELETE 403
api/v1/people/<person>/export/                          GET 200
api/v1/rehearsals/<rehearsal>/                          GET 200
api/v1/links/<link>/                                    DELETE 403
api/v1/standings/<standing>/                            PATCH 403
api/v1/workspace/                                       GET 200  PATCH 403
api/v1/members/                                         GET 200
api/v1/members/<member>/                                PATCH 403  DELETE 403
api/v1/invitations/                                     GET 200  POST 403
api/v1/invitations/<invitation>/                        DELETE 403
api/v1/billing/                                         GET 200
api/v1/billing/checkout/                                POST 403
api/v1/billing/portal/                                  POST 403
api/v1/billing/cancel/                                  POST 403
api/v1/billing/bots/                                    PUT 403
api/v1/usage/                                           GET 200
api/v1/usage/calls/                                     GET 200
api/v1/providers/                                       GET 200
api/v1/provider-keys/                                   GET 200  POST 403
api/v1/provider-keys/<ownkey>/                          DELETE 403
api/v1/models/                                          GET 200  PATCH 403
api/v1/keys/                                            GET 200  POST 201
api/v1/keys/<key>/                                      DELETE 404
api/v1/account/delete/                                  POST 400
"""
OPENAI = """
openai/v1/models                                        GET 200
openai/v1/models/<model>                                GET 200
openai/v1/chat/completions                              POST 403
openai/v1/responses                                     POST 403
"""
# The same for everyone. A secret in the address or a header guards those that lead anywhere.
OPEN = """
metrics                                                 GET 404
preferences/                                            POST 302
api/v1/schema/                                          GET 200
api/v1/docs/                                            GET 200
api/v1/                                                 GET 404  POST 404  PUT 404  PATCH 404  DELETE 404
openai/                                                 GET 404  POST 404  PUT 404  PATCH 404  DELETE 404
webhooks/telegram/<connection>/                         POST 403
webhooks/stripe/                                        POST 400
chat/<bot>/                                             GET 404
chat/<bot>/widget.js                                    GET 404
chat/<bot>/messages/                                    GET 404  POST 404
chat/<bot>/files/<document>/                            GET 404
chat/<bot>/telegram/                                    GET 404  POST 404  DELETE 404
help/                                                   GET 200
help/<name>/                                            GET 200
pricing/                                                GET 200
terms/                                                  GET 200
privacy/                                                GET 200
support/                                                GET 200
"""
# These differ with who is signed in, and may show nothing of another's workspace.
PERSONAL = [
    *("", "healthz", "join/<secret>/", "accounts/login/", "accounts/signup/", "accounts/inactive/", "accounts/email/"),
    *("accounts/logout/", "accounts/login/code/confirm/", "accounts/confirm-email/", "accounts/confirm-email/<key>/"),
    *("accounts/reauthenticate/", "accounts/reauthenticate/code/", "accounts/reauthenticate/code/confirm/"),
    *("accounts/password/change/", "accounts/password/set/", "accounts/password/reset/"),
    *("accounts/password/reset/done/", "accounts/password/reset/key/<uidb36>-<key>/"),
    "accounts/password/reset/key/done/",
]


def table(text):
    lines = [line.split() for line in text.strip().splitlines()]
    return {route: dict(zip(rest[::2], map(int, rest[1::2]), strict=True)) for route, *rest in lines}


def browse(client, method, path):
    return client.post(path, FORM) if method == "POST" else client.generic(method, path)


def call(key, method, path):
    """Sends only the fields that the route takes, so that an unknown one is never what stops the request."""
    route = Route.of(resolve(path.partition("?")[0]).func.cls, method)
    taken = route.own.takes().fields if route and route.own.takes else ()
    body = json.dumps({name: value for name, value in BODY.items() if name in taken})
    return Client().generic(method, path, body, "application/json", headers={"Authorization": f"Bearer {key}"})


def unzipped(body):
    if not zipfile.is_zipfile(io.BytesIO(body)):
        return body
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def stored():
    """Every row that the visitors have no right to change."""
    theirs = ("accounts_apikey", "accounts_user", "django_session", "chats_activity", "chats_presence")
    tables = [model._meta.db_table for model in apps.get_models() if model._meta.db_table not in theirs]
    with db.connection.cursor() as cursor:
        moved_by_reading = "'{counted_seq,opened_at,filed_as_id,filed_under,checked_at}'::text[]"
        rows = " UNION ALL ".join(f"SELECT to_jsonb(row) - {moved_by_reading} FROM {t} row" for t in tables)
        cursor.execute(rows)
        return sorted(cursor.fetchall())


def test_every_route_holds_against_a_visitor_a_stranger_and_a_viewer(keeper, owner, stranger, model):
    pages, api, same = table(PAGES), table(API + OPENAI.lstrip()), table(OPEN)
    operators = {route for route in every_route() if route.startswith("admin/")}
    assert set(every_route()) - operators == {*pages, *api, *same, *PERSONAL}

    ids, viewer = furnish(keeper, SECRET, model), owner.colleague("viewer")
    before, visitor, outside, inside = stored(), Client(), stranger.browser(), viewer.browser()
    for route, statuses in (pages | api).items():
        for method in METHODS:
            path, case = address(route, ids), (method, route)
            if route in api:
                unknown, foreign, viewed = (call(key, method, path) for key in ("", stranger.key, viewer.key))
                assert unknown.status_code == 401, case
            else:
                unknown, foreign, viewed = (browse(client, method, path) for client in (visitor, outside, inside))
                assert unknown.url.startswith("/accounts/login/"), case
            assert viewed.status_code == statuses.get(method, 405), case
            assert ids["code"].encode() not in viewed.getvalue(), case
            assert SECRET.encode() not in foreign.getvalue(), case
            if "<" in route:
                assert foreign.status_code == (404 if method in statuses else 405), case
            elif method not in ("GET", *statuses):
                assert foreign.status_code == 405, case

    for client in (visitor, outside, inside):
        for route, statuses in same.items():
            found = {method: browse(client, method, address(route, ids)).status_code for method in METHODS}
            assert found == dict.fromkeys(METHODS, 405) | statuses, route
        for route in operators:
            for method in ("GET", "POST"):
                answer = browse(client, method, re.sub(r"<\w+>", "1", f"/{route}").replace("admin/1/", "admin/bots/"))
                assert answer.status_code in (302, 403), route
                assert SECRET not in answer.text, route
    for route in PERSONAL:
        for client, is_member in ((Client(), False), (stranger.browser(), False), (viewer.browser(), True)):
            for method in ("GET", "POST"):
                answer = browse(client, method, address(route, ids | {"key": "k", "uidb36": "1"}))
                assert answer.status_code < 500 or route == "healthz", route
                assert SECRET not in answer.text or is_member or "join" in route, route
    assert SECRET not in stranger.browser().get("/").text

    theirs = str(stranger.member.workspace_id)
    assert [row for row in stored() if theirs not in row[0]] == [row for row in before if theirs not in row[0]]


def test_strangers_own_pages_show_nothing_of_another_workspace(keeper, stranger, model):
    """A query that lost its filter leaks here, where the access check has nothing to refuse."""
    furnish(keeper, SECRET, model)
    ids, browser = furnish(stranger.bot(), "Timbuktu", model), stranger.browser()
    for route in ("", *(route for route, statuses in (table(PAGES) | table(API)).items() if "GET" in statuses)):
        query = "?q=Name" if re.search("search|fetched", route) else "?label=Name" if "timeline" in route else ""
        path = address(route, ids) + query
        answer = call(stranger.key, "GET", path) if route.startswith("api/") else browser.get(path, follow=True)
        assert answer.status_code == 200, route
        assert SECRET.lower().encode() not in unzipped(answer.getvalue()).lower(), route


@pytest.mark.parametrize("language", ["en", "ru"])
def test_whatever_people_and_models_write_stays_text_on_every_page(keeper, owner, model, language):
    markup = '"><img src=x onerror=alert(1)>'
    ids, browser = furnish(keeper, markup, model), owner.browser()
    readable = [route for route, statuses in table(PAGES).items() if "GET" in statuses]
    for route in ("", "join/<secret>/", *readable):
        page = browser.get(
            address(route, ids) + "?label=Name&q=Name", follow=True, headers={"Accept-Language": language}
        )
        assert page.status_code == 200, route
        if page["Content-Type"].startswith("text/html"):
            assert "<img src=x" not in page.text, route
            assert "&lt;img src=x" in page.text or "<" not in route or re.search(NO_WORDS, route), route


def test_editor_is_refused_what_only_an_owner_may_do(keeper, owner, model):
    ids, editor = furnish(keeper, SECRET, model), owner.colleague("editor")
    before = stored()
    for route, statuses in table(PAGES).items():
        if "POST" in statuses and re.match(
            "workspaces|members|invit|provider|bots/<bot>/(delete|sync|webhooks)", route
        ):
            assert browse(editor.browser(), "POST", address(route, ids)).status_code == 403, route
    for route, statuses in table(API).items():
        if re.match(
            "api/v1/(workspace|members|invitations|billing|provider|models|webhooks|bots/<bot>/($|sync))", route
        ):
            for method in statuses.keys() - ({"GET", "PATCH"} if "bots" in route else {"GET"}):
                assert call(editor.key, method, address(route, ids)).status_code == 403, (method, route)
    assert stored() == before


def test_schema_is_valid_and_describes_every_route(service, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    paths = Client().get("/api/v1/schema/").json()["paths"]
    described = {re.sub(r"{(\w+?)(_id)?}", r"<\1>", path[1:]): {*map(str.upper, ops)} for path, ops in paths.items()}
    assert described == {route: set(statuses) for route, statuses in table(API).items()}


def test_reference_orders_every_group_of_routes(service):
    described = Client().get("/api/v1/schema/").json()
    used = {tag for path in described["paths"].values() for operation in path.values() for tag in operation["tags"]}
    assert {tag["name"] for tag in described["tags"]} == used
