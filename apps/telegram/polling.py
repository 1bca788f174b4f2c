"""Long polling for every connected bot, for when Telegram cannot post to this service."""

import asyncio
import logging
import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from uuid import UUID, uuid4

from django import db
from django.utils import timezone
from django_scopes import scopes_disabled

from apps.bots.models import Problem
from apps.bots.problems import report
from apps.chats import channels
from apps.core import network
from apps.core.database import fetch
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, backoff
from apps.core.web.clients import Queues
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.inbound import take_update
from apps.telegram.models import CONFLICT_LASTS, POLLING, Connection, PollerLease
from apps.telegram.updates import ALLOWED_UPDATES

logger = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 25
REFRESH_SECONDS = 1
LEASE_SECONDS = 15
CONFLICTS_THAT_COUNT = 3  # A restart of the poller can cause one.
STORING_AT_ONCE = 2  # For a workspace, whose locked chats must not take all of the loop's few threads.

_CLAIM = """
INSERT INTO telegram_pollerlease AS lease (id, token, until)
VALUES (1, %(token)s, now() + make_interval(secs => %(seconds)s))
ON CONFLICT (id) DO UPDATE SET token = excluded.token, until = excluded.until
WHERE lease.token = excluded.token OR lease.until < now()
RETURNING 1
"""


def serve() -> None:
    """Polls until SIGTERM or Ctrl-C, then releases the lease, so that the next poller can start at once."""
    token = uuid4()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    polling = network.start(poll_forever(token))
    with suppress(KeyboardInterrupt):
        polling.result()
    polling.cancel()
    with suppress(db.Error):
        PollerLease.objects.filter(token=token).delete()


async def poll_forever(token: UUID | None = None) -> None:
    """Of any number of pollers, one holds the lease and the others stand by."""
    token = token or uuid4()
    while True:
        with suppress(TimeoutError):
            await _poll_while_leased(token)
        await asyncio.sleep(REFRESH_SECONDS)


async def _poll_while_leased(token: UUID) -> None:
    """Polls while the lease can be renewed. If Postgres is unreachable, stops before another poller can take over."""
    pollers: dict[tuple[UUID, str, UUID], asyncio.Task[None]] = {}
    storing = Queues(STORING_AT_ONCE)
    try:
        async with asyncio.timeout(LEASE_SECONDS) as lease:
            while True:
                asked_at = asyncio.get_running_loop().time()
                try:
                    wanted = await _in_thread(_claim_connections, token)
                except db.Error as error:
                    logger.warning("The list of bots could not be read: %s", error)
                else:
                    if wanted is None:
                        return
                    lease.reschedule(asked_at + LEASE_SECONDS)
                    for key in pollers.keys() - wanted:
                        pollers.pop(key).cancel()
                    for key in wanted - pollers.keys():
                        pollers[key] = asyncio.create_task(_poll(*key, storing))
                await asyncio.sleep(REFRESH_SECONDS)
    finally:
        for poller in pollers.values():
            poller.cancel()


async def _poll(connection_id: UUID, token: str, workspace_id: UUID, storing: Queues) -> None:
    client, offset, failures = Client(token), None, 0
    conflicts = deque[float](maxlen=CONFLICTS_THAT_COUNT)
    while True:
        try:
            params: dict[str, Any] = {"offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ALLOWED_UPDATES}
            updates = await client.acall("getUpdates", seconds=POLL_SECONDS + 10, **params)
            if updates:
                async with storing.of(workspace_id):
                    await _in_thread(_store, connection_id, updates)
            # The offset acknowledges stored updates. It is dropped after an empty poll, because ids may restart lower.
            offset, failures = updates[-1]["update_id"] + 1 if updates else None, 0
            continue
        except channels.SlowDown as slow_down:
            await asyncio.sleep(slow_down.seconds)
        except TelegramFailure as failure:
            # Two programs take a bot's updates from each other in turn, so successes in between prove nothing.
            if isinstance(failure, channels.Undeliverable) and failure.cause == "telegram_conflict":
                if conflicts and time.monotonic() - conflicts[-1] > CONFLICT_LASTS.total_seconds():
                    conflicts.clear()
                conflicts.append(time.monotonic())
                if len(conflicts) == CONFLICTS_THAT_COUNT:
                    await asyncio.gather(_in_thread(_note_conflict, connection_id), return_exceptions=True)
            if failures >= RETRIES_WORTH_REPORTING:
                await asyncio.gather(_in_thread(_report, connection_id, failure), return_exceptions=True)
        except Exception:
            logger.exception("Updates for connection %s were not stored; they will be fetched again.", connection_id)
        await asyncio.sleep(backoff(failures))
        failures += 1


def _claim_connections(token: UUID) -> set[tuple[UUID, str, UUID]] | None:
    """Takes or renews the lease. None while another poller has it."""
    if not fetch(_CLAIM, {"token": token, "seconds": LEASE_SECONDS}):
        return None
    return set(Connection.objects.filter(route=POLLING).values_list("id", "token", "workspace_id"))


def _store(connection_id: UUID, updates: list[Any]) -> None:
    for connection in Connection.objects.select_related("bot").filter(id=connection_id):
        for update in updates:
            take_update(connection, update)


def _note_conflict(connection_id: UUID) -> None:
    Connection.objects.filter(id=connection_id).update(conflict_at=timezone.now())


def _report(connection_id: UUID, failure: Exception) -> None:
    cause = failure.cause if isinstance(failure, channels.Undeliverable | channels.Unreachable) else "telegram_outage"
    for connection in Connection.objects.select_related("bot").filter(id=connection_id):
        report(connection.bot, Problem.Area.TELEGRAM, cause)


async def _in_thread(work: Callable[..., T], *arguments: Any) -> T:
    def run() -> T:
        try:
            with scopes_disabled():
                return work(*arguments)
        finally:
            db.connection.close()

    return await asyncio.to_thread(run)
