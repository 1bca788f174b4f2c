"""Saving, deleting and trying a bot's actions."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.access import lock_bot
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.integrations.actions.places import PLACE, places_in
from apps.integrations.models import Action
from apps.integrations.models.tools import CallFailed, UserDetail
from apps.integrations.outbound.addresses import check_url
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.tools import schemas
from apps.integrations.tools.names import MOST_TOOLS, NAME, count_enabled, names_taken
from apps.integrations.tools.offering import clear_problems
from apps.integrations.tools.secrets import checked_headers

MOST_ACTIONS = 100
LARGEST_BODY = 16_000
NO_PARAMETERS = {"type": "object", "properties": {}}


@dataclass(frozen=True)
class Trial:
    ok: bool
    result: str  # What the model would get.
    problem: str = ""


def actions_of(bot: Bot) -> QuerySet[Action]:
    return Action.objects.filter(bot=bot).order_by("created_at")


def create_action(*, bot: Bot, values: Mapping[str, Any]) -> Action:
    require_plus(bot.workspace)
    defaults = {"method": Action.Method.GET, "parameters": NO_PARAMETERS, "callers": Action.Callers.EVERYONE}
    action = Action(workspace_id=bot.workspace_id, bot=bot, enabled=True, writes=False, **defaults)
    _check_address(bot, values["url"])
    with transaction.atomic():
        if actions_of(lock_bot(bot)).count() >= MOST_ACTIONS:
            raise Refusal(_("A bot can have at most %d actions.") % MOST_ACTIONS)
        return _saved(action, values, is_new=True)


def edit_action(*, action: Action, values: Mapping[str, Any]) -> Action:
    if values != {"enabled": False}:
        require_plus(action.bot.workspace)
    if values.get("url", action.url) != action.url:
        _check_address(action.bot, values["url"])
    with transaction.atomic():
        lock_bot(action.bot)
        if (stored := Action.objects.filter(id=action.id).first()) is None:
            raise Refusal(_("This action has just been deleted."))
        clear_problems(stored)
        return _saved(stored, values, is_new=False)


def delete_action(*, action: Action) -> None:
    clear_problems(action)
    action.delete()


def try_action(*, action: Action, arguments: dict[str, Any], user: Mapping[str, str]) -> Trial:
    """Makes a real call, with these details in place of a user's."""
    require_plus(action.bot.workspace)
    if lacking := sorted(detail for detail in action.details_needed if not user.get(detail)):
        raise Refusal(_("Give a value for: %s.") % ", ".join(lacking), field="user")
    checked = schemas.checked(schemas.for_the_model(action.parameters, action.filled), arguments)
    try:
        text = action.send(
            schemas.with_filled(action.parameters, checked, action.filled, user), user, str(uuid.uuid4())
        )
    except OutboundError as error:
        return Trial(False, "", error.explanation)
    except CallFailed as failure:
        return Trial(False, failure.said, f"{explain(failure.cause)} {failure.detail}".strip())
    clear_problems(action)
    return Trial(True, text)


def _saved(action: Action, values: Mapping[str, Any], *, is_new: bool) -> Action:
    name, origin, method, was_on = action.name, action.origin, action.method, action.enabled and not is_new
    for field, value in values.items():
        if field != "headers":
            setattr(action, field, value)
    if "headers" in values:
        action.secret_headers = json.dumps(checked_headers(values["headers"]))
    elif action.headers and action.origin != origin:  # Otherwise any editor could have the key sent to themselves.
        raise Refusal(_("The action now goes to another server, so enter its headers again."), field="headers")
    if "writes" not in values and action.method != method:
        action.writes = action.method != Action.Method.GET
    if not NAME.fullmatch(action.name):
        raise Refusal(_("Use Latin letters, digits and underscores, and begin with a letter."), field="name")
    if action.name != name and action.name in names_taken(action.bot):
        raise Refusal(_("The bot already has a tool with this name."), field="name")
    if action.enabled and not was_on and count_enabled(action.bot) >= MOST_TOOLS:
        raise Refusal(_("At most %d of a bot's actions and MCP tools can be on.") % MOST_TOOLS)
    schemas.check_schema(action.parameters, action.filled)
    schemas.check_patterns(action.parameters)
    _check_places(action)
    action.save()
    return action


def _check_address(bot: Bot, url: str) -> None:
    try:
        server = urlsplit(url).netloc
    except ValueError:
        server = ""
    if "{" in server:
        raise Refusal(_("The server's name cannot hold a parameter."), field="url")
    check_url(bot.workspace_id, PLACE.sub("x", url))


def _check_places(action: Action) -> None:
    if action.body is not None:
        if action.method == Action.Method.GET:
            raise Refusal(_("A GET request has no body."), field="body")
        if not isinstance(action.body, dict) or len(json.dumps(action.body, ensure_ascii=False)) > LARGEST_BODY:
            raise Refusal(_("The body must be a JSON object of up to 16,000 characters."), field="body")
    known = {*action.parameters.get("properties", ()), *action.filled, *UserDetail.values}
    for field in ("url", "body"):
        if unknown := sorted(places_in(getattr(action, field)) - known):
            raise Refusal(_("There is no parameter named %s.") % ", ".join(unknown), field=field)
    if any(sign in PLACE.sub("", action.url) for sign in "{}"):
        raise Refusal(_("Write a parameter as {name}, with no spaces and one pair of braces."), field="url")
