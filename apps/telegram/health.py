"""Whether Telegram is delivering a bot's messages to this service, asked of Telegram itself."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.chats.channels import SendError
from apps.core import standby
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RetryLater
from apps.core.logs import hide_secrets
from apps.telegram.apps import REGISTER
from apps.telegram.client import BadToken, Client, TelegramFailure
from apps.telegram.models import POLLING, Connection
from apps.telegram.registration import register
from apps.telegram.setup import connection_of
from apps.telegram.tokens import check_webhook_is_ours

STATES = {
    "webhook": _("Telegram delivers messages to this service."),
    "polling": _("This service fetches messages from Telegram by polling."),
    "failing": _("Telegram cannot deliver messages to this service."),
    "unset": _("Telegram does not know where to deliver messages. Reconnect the bot."),
    "elsewhere": _("Messages go to another service. Reconnect the bot to bring them back."),
    "bad_token": _("Telegram no longer accepts this bot's token. Get a new one from @BotFather and connect it."),
    "standby": _("This is a restored copy on standby, so it does not ask Telegram for this bot's messages."),
    "unknown": _("Telegram did not answer, so the state is not known."),
    "disconnected": _("This bot is not connected to Telegram."),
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


def webhook_state(connection: Connection | None) -> WebhookState:
    if connection is None:
        return WebhookState("disconnected")
    on_standby = standby.is_on()
    try:
        info = Client(connection.token).call("getWebhookInfo", seconds=5)
    except BadToken:
        return WebhookState("bad_token")
    except TelegramFailure as failure:
        return WebhookState("unknown", failure=failure.detail if isinstance(failure, SendError) else "")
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
