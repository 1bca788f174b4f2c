"""Whether Telegram is delivering a bot's messages to this service, asked of Telegram itself."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.chats.channels import SendError
from apps.core import network, standby
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RetryLater
from apps.core.logs import hide_secrets
from apps.telegram.apps import REGISTER
from apps.telegram.client import BadToken, Client, TelegramFailure
from apps.telegram.models import POLLING, Connection
from apps.telegram.registration import register
from apps.telegram.setup import connection_of
from apps.telegram.state import CAUSES
from apps.telegram.tokens import check_webhook_is_ours

STATES = {
    "webhook": _("Telegram delivers messages to this service."),
    "polling": _("This service fetches messages from Telegram by polling."),
    **{code: CAUSES[code].explanation for code in (*Connection.Trouble.values, "no_poller", "conflict", "standby")},
    "unknown": _("Telegram did not answer, so the state is not known."),
    "disconnected": CAUSES["disconnected"].explanation,
}
_ERRORS = {
    "ssl|certificate": _("Telegram does not trust this service's HTTPS certificate."),
    "resolve host|not known": _("Telegram could not find this service's address."),
    "timed out|timeout": _("This service did not answer Telegram in time."),
    "refused|no route|unreachable|reset": _("Telegram could not connect to this service."),
    "": _("This service answered Telegram with an error."),
}


@dataclass(frozen=True)
class WebhookState:
    state: str
    waiting: int = 0  # Updates that Telegram still holds.
    host: str = ""  # The host of another service that has taken over the webhook.
    error: str = ""  # Telegram's last error message.
    error_at: datetime | None = None
    failure: str = ""  # Why Telegram could not be asked.

    @property
    def is_good(self) -> bool:
        return self.state in ("webhook", "polling")

    @property
    def explanation(self) -> str:
        return str(STATES[self.state])

    @property
    def error_explanation(self) -> str:
        return next(str(words) for pattern, words in _ERRORS.items() if re.search(pattern, self.error, re.IGNORECASE))


def webhook_state(connection: Connection) -> WebhookState:
    on_standby = standby.is_on()  # Asked before the call, which hands this thread's database connection back.
    return state_from(connection, network.run(ask_about_webhook(connection)), on_standby=on_standby)


async def ask_about_webhook(connection: Connection) -> Any:
    """Telegram's answer, or the failure to get one."""
    try:
        return await Client(connection.token).acall("getWebhookInfo", seconds=5)
    except TelegramFailure as failure:
        return failure


def state_from(connection: Connection, info: Any, *, on_standby: bool = False) -> WebhookState:
    if isinstance(info, BadToken):
        return WebhookState("bad_token")
    if not isinstance(info, dict):
        return WebhookState("unknown", failure=info.detail if isinstance(info, SendError) else "")
    url, waiting, wanted = info.get("url") or "", info.get("pending_update_count") or 0, connection.wanted_route
    if on_standby and url != wanted:
        return WebhookState("standby")
    if url and url != wanted:
        # Only the host is kept, because the rest of a webhook URL often holds the token.
        return WebhookState("elsewhere", waiting, host=urlsplit(url).hostname or "")
    if not url:
        return WebhookState("polling" if connection.route == wanted == POLLING else "unset", waiting)
    error, at = hide_secrets(info.get("last_error_message") or "")[:200], info.get("last_error_date")
    # Telegram keeps its last error long after deliveries have resumed, so it counts only while updates are waiting.
    state = "failing" if error and waiting else "webhook"
    return WebhookState(state, waiting, error=error, error_at=datetime.fromtimestamp(at, UTC) if at else None)


def reconnect(*, bot: Bot, replace_webhook: bool) -> None:
    """Tell Telegram again where the bot's updates go. A refusal is stored as a Problem of the bot."""
    standby.require_live()
    if (connection := connection_of(bot)) is None:
        raise Refusal(str(STATES["disconnected"]), code="not_connected")
    if not replace_webhook:
        check_webhook_is_ours(connection)
    connection.may_replace_webhook = replace_webhook
    try:
        register(connection)
    except RetryLater as retry:
        Connection.objects.filter(id=connection.id).update(route="", may_replace_webhook=replace_webhook)
        enqueue(REGISTER, connection.id, connection.workspace_id, delay=retry.delay)
