"""Checking a token before it is connected."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _
from django_scopes import scopes_disabled

from apps.bots.models import Bot
from apps.chats.channels import ReaderLeft
from apps.core.errors import Refusal
from apps.telegram.client import BadToken, Client, TelegramFailure
from apps.telegram.models import Connection

FIELD = "telegram_token"
_TOKEN = re.compile(r"[0-9]{1,16}:[A-Za-z0-9_-]{5,100}")


class TokenTaken(Refusal):
    def __init__(self) -> None:
        detail = _(
            "This Telegram bot is already connected to another bot here. Disconnect it there, or use a new token."
        )
        super().__init__(detail, field=FIELD, code="token_taken")


class TelegramIsDown(Refusal):
    code = "telegram_unreachable"


class ForeignWebhook(Refusal):
    def __init__(self, host: str) -> None:
        detail = (
            f"This Telegram bot's messages now go to {host}, which would stop getting them. "
            'To move them here, repeat the request with "replace_webhook": true.'
        )
        super().__init__(detail, field="replace_webhook", code="foreign_webhook")
        self.host = host


@dataclass(frozen=True)
class CheckedToken:
    token: str = field(repr=False)
    telegram_id: int
    username: str
    revoked: Connection | None  # Another bot's connection to the same Telegram bot, whose token no longer works.


def check_token(pasted: str, bot: Bot | None, *, replace_webhook: bool) -> CheckedToken:
    """Finds the token in the text, which is often BotFather's whole message, and checks it with Telegram."""
    candidates = _TOKEN.findall(pasted)
    if not candidates:
        detail = _("This is not a bot token. A token looks like 123456789:AAH… and comes from @BotFather.")
        raise Refusal(detail, field=FIELD, code="bad_token")
    token = max(candidates, key=len)
    try:
        me = Client(token).call("getMe")
        with scopes_disabled():
            holder = Connection.objects.select_related("bot").filter(telegram_id=me["id"]).first()
        revoked = holder if holder and holder.bot != bot else None
        if revoked and (revoked.token == token or _works(revoked.token)):
            raise TokenTaken
        if not replace_webhook:
            _refuse_foreign_webhook(token, holder)
    except (BadToken, ReaderLeft):
        detail = _("Telegram does not accept this token. Copy it again from @BotFather.")
        raise Refusal(detail, field=FIELD, code="bad_token") from None
    except TelegramFailure:
        detail = _("Telegram did not answer, so the token was not checked. Try again.")
        raise TelegramIsDown(detail, field=FIELD) from None
    return CheckedToken(token, me["id"], me["username"], revoked)


def check_webhook_is_ours(connection: Connection) -> None:
    """Raises if registering the bot again would take its messages from another service."""
    try:
        _refuse_foreign_webhook(connection.token, connection)
    except BadToken:  # Registering will fail too, and report it.
        return
    except TelegramFailure:
        detail = _("Telegram did not answer, so the token was not checked. Try again.")
        raise TelegramIsDown(detail) from None


def leads_here(webhook_url: str) -> bool:
    return bool(settings.PUBLIC_URL) and webhook_url.startswith(f"{settings.PUBLIC_URL}/webhooks/")


def _works(token: str) -> bool:
    try:
        Client(token).call("getMe")
    except BadToken:
        return False
    return True


def _refuse_foreign_webhook(token: str, holder: Connection | None) -> None:
    url = Client(token).call("getWebhookInfo").get("url") or ""
    if url and not (leads_here(url) or (holder and url == holder.route)):
        # Only the host is shown, because the rest of a webhook URL often holds the token.
        raise ForeignWebhook(urlsplit(url).hostname or "another service")
