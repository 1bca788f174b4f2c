"""Asking Telegram about every connection in turn, since it says nothing when a token or a webhook is taken away."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.bots.models import Bot
from apps.core import network, standby
from apps.core.jobs.isolation import isolated
from apps.telegram.health import STATES, WebhookState, ask_about_webhook, state_from
from apps.telegram.models import Connection, SeenUpdate, poller_is_missing
from apps.telegram.setup import connection_of
from apps.telegram.troubles import note_trouble

AT_A_TIME = 50  # This bounds the calls to Telegram. With more bots, each is asked about less often.
SHORTEST_PAUSE = timedelta(minutes=1)

Trouble = Connection.Trouble


@standby.only_when_live
def check_some() -> None:
    """Checks the connections that have gone longest without it."""
    due = Connection.objects.filter(checked_at__lt=timezone.now() - SHORTEST_PAUSE).order_by("checked_at")
    connections = list(due[:AT_A_TIME])
    for connection, answer in zip(connections, _ask(connections), strict=True):
        with isolated(connection.id):
            _record(connection, state_from(connection, answer))


def check_now(bot: Bot) -> WebhookState:
    """Asks Telegram and records its answer, so that the bot's state agrees with what is returned."""
    if (connection := connection_of(bot)) is None:
        return WebhookState("disconnected")
    found = state_from(connection, *_ask([connection]), on_standby=standby.is_on())
    if found.state == "standby":
        return found
    _record(connection, found)
    if (connection := connection_of(bot)) is None:
        return WebhookState("disconnected")
    obstacle = connection.obstacle(no_poller=poller_is_missing())
    overruled = {"failing": "webhook", "bad_token": "unknown"}  # What these mean if they were not recorded.
    return replace(found, state=obstacle if obstacle in STATES else overruled.get(found.state, found.state))


def _ask(connections: Sequence[Connection]) -> list[Any]:
    """Stamps the connections first. Whatever else is learned about one during the call changes its stamp."""
    now = timezone.now()
    Connection.objects.filter(id__in=[one.id for one in connections]).update(checked_at=now)
    for connection in connections:
        connection.checked_at = now

    async def ask_all() -> list[Any]:
        return await asyncio.gather(*map(ask_about_webhook, connections))

    return network.run(ask_all()) if connections else []


def _record(connection: Connection, found: WebhookState) -> None:
    unchanged = Connection.objects.filter(id=connection.id, checked_at=connection.checked_at)
    # A real refusal of the token has been noted by the transport. Without one, this is a 404 from something in between.
    if found.state in ("unknown", "bad_token"):
        unchanged.filter(silent_since=None).update(silent_since=connection.checked_at)
        return
    trouble = _trouble_in(found, connection)
    details: dict[str, str] = {Trouble.ELSEWHERE: found.host, Trouble.FAILING: found.error}
    detail = connection.trouble_detail if trouble == Trouble.REFUSED else details.get(trouble, "")
    if (trouble, detail, None) != (connection.trouble, connection.trouble_detail, connection.silent_since):
        with transaction.atomic():
            if unchanged.select_for_update(no_key=True).exists():
                note_trouble(connection, trouble, detail)


def _trouble_in(found: WebhookState, connection: Connection) -> str:
    if found.state == "unset" and connection.trouble == Trouble.REFUSED:
        return Trouble.REFUSED
    if found.state == "failing" and found.error_at:
        # A busy bot nearly always has an update on its way, and Telegram keeps an old error.
        has_resumed = SeenUpdate.objects.filter(connection=connection, at__gt=found.error_at + timedelta(seconds=1))
        return "" if has_resumed.exists() else Trouble.FAILING
    return "" if found.is_good else found.state
