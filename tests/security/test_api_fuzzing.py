"""schemathesis over the OpenAPI schema, in a workspace that holds one of everything."""

import re
from collections import defaultdict

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.test import Client
from hypothesis import Phase, given
from hypothesis import strategies as st

from tests.routes.world import furnish
from tests.security.examples import seeded
from tests.support import work

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A route that removes one of these takes the objects of other routes with it.
REMOVED_LAST = ["mcp-servers", "sites", "cards", "imports", "people", "chats", "bots", "keys"]
# Chance does not find a body that these routes accept, so each generated field is also tried in one that they do.
ACCEPTED = {
    "POST /api/v1/bots/": {"name": "x", "system_prompt": "x"},
    "POST /api/v1/bots/{bot_id}/schedules/": {"chat_id": None, "text": "x", "repeat": "daily", "time": "08:00"},
    "POST /api/v1/provider-keys/": {"provider": "plain", "key": "sk-of-the-owner"},
}


def bodies_from(case):
    """One bad field would hide what the others do, so some are sent alone too."""
    yield (body := case.body)
    if isinstance(body, dict) and (case.method.upper() == "PATCH" or case.operation.label in ACCEPTED):
        yield from (ACCEPTED.get(case.operation.label, {}) | {name: body[name]} for name in body)


def turn_of(operation):
    """Reading, then changing, then removing, and each from the smallest thing to the largest."""
    kind, *rest = operation.path.strip("/").split("/")[2:]
    removes = operation.method == "delete" or rest[-1:] in (
        ["rollback"],
        ["merge"],
        ["memory"],
        ["rebuild"],
        ["restore"],
    )
    size = REMOVED_LAST.index(kind) if kind in REMOVED_LAST else -1
    return operation.method != "get", removes, size, -len(rest)


def closing(application):
    """As a web server does, or uploads would stay open."""

    def serve(environ, start_response):
        response = application(environ, start_response)
        content = list(response)
        response.close()
        return content

    return serve


def with_real_ids(value, ids, name=""):
    if isinstance(value, dict):
        return {key: with_real_ids(one, ids, key) for key, one in value.items()}
    if isinstance(value, list):
        return [with_real_ids(one, ids, name) for one in value]
    if isinstance(value, str) and UUID.fullmatch(value):
        return next((str(one) for kind, one in ids.items() if name.startswith(kind)), str(ids["card"]))
    return value


@pytest.mark.usefixtures("providers", "stripe")
def test_no_request_gets_a_server_error(keeper, owner, model, monkeypatch):
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    ids = furnish(keeper, "Rex", model) | {"member": owner.colleague("viewer").member.id}
    keeper.ask("hi", chat=2)
    ids["person"] = keeper.person(2, chat=2)["id"]  # Erasing a person erases their private chat.
    keeper.talk("hi")
    question = keeper.messages("s")[0]["id"]
    described = Client().get("/api/v1/schema/").json()
    for path in described["paths"].values():
        for one in path.values():
            del one["security"]  # Or many examples would only show that a key is needed.
    schema = schemathesis.openapi.from_dict(described)
    schema.app = closing(WSGIHandler())
    statuses, failures = defaultdict(list), {}

    for operation in sorted((found.ok() for found in schema.get_all_operations()), key=turn_of):
        place = {name: str(ids[name.removesuffix("_id")]) for name in re.findall(r"{(\w+)}", operation.path)}
        place |= {"message_id": question} if operation.path.endswith("/reply/") else {}
        modes = list(schemathesis.GenerationMode) if operation.body or operation.query else []
        usual = operation.as_strategy()

        @seeded(5 if modes else 1, phases=[Phase.generate])
        @given(st.one_of(usual, *(operation.as_strategy(mode) for mode in modes[1:])))
        def send(case):
            case.path_parameters = place  # noqa: B023
            case.body, case.query = with_real_ids(case.body, ids), with_real_ids(case.query, ids)
            for body in bodies_from(case):
                case.body = body
                answer = case.call(base_url="http://localhost", headers={"Authorization": f"Bearer {owner.key}"})
                statuses[case.operation.label].append(answer.status_code)
                if answer.status_code >= 500:
                    failures[case.operation.label] = (case.query, case.body, answer.text)

        send()
        work()

    assert failures == {}
    unreached = {label for label, seen in statuses.items() if set(seen) <= {401, 404}}
    # Accepting the only suggestion has used it up, and a success has ended the problem.
    gone = {"DELETE /api/v1/suggestions/{suggestion_id}/", "DELETE /api/v1/bots/{bot_id}/problems/{problem_id}/"}
    assert unreached <= gone
