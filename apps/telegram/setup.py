"""Connecting a bot to Telegram, and disconnecting it."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import IntegrityError, transaction
from django.utils import timezone
from django_scopes import scope

from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.core.database import purge
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RetryLater
from apps.telegram.apps import REGISTER
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import POLLING, Connection
from apps.telegram.registration import register
from apps.telegram.tokens import CheckedToken, TokenTaken, check_token


def connection_of(bot: Bot) -> Connection | None:
    return Connection.objects.filter(bot=bot).first()


@dataclass
class TokenChange:
    """The `connection` to give `save_bot` for a pasted token. An empty token disconnects the bot."""

    token: str = field(repr=False)
    replace_webhook: bool = False
    _checked: CheckedToken | None = field(default=None, init=False)

    def check(self, bot: Bot | None) -> None:
        if self.token:
            self._checked = check_token(self.token, bot, replace_webhook=self.replace_webhook)

    def apply(self, bot: Bot) -> None:
        disconnect(bot, unless=self._checked.telegram_id if self._checked else None)
        if self._checked:
            connection = _connect(bot, self._checked, replace_webhook=self.replace_webhook)
            transaction.on_commit(lambda: _try_registering(connection))


def disconnect(bot: Bot, unless: int | None = None) -> None:
    """Deletes the bot's connection and webhook, except when it is connected to the Telegram bot with id `unless`."""
    if (old := connection_of(bot)) and old.telegram_id != unless:
        purge(Connection.objects.filter(id=old.id))
        transaction.on_commit(lambda: release(old))


def _try_registering(connection: Connection) -> None:
    with suppress(RetryLater):  # If Telegram is busy, the job that `_connect` enqueued tries again.
        register(connection)


def _connect(bot: Bot, checked: CheckedToken, *, replace_webhook: bool) -> Connection:
    # Only a Telegram bot's real owner can revoke its token and get a new one, so they may take the connection over.
    if checked.revoked:
        with scope(workspace=checked.revoked.workspace_id):
            report(checked.revoked.bot, Problem.Area.TELEGRAM, "telegram_token")
            Connection.objects.filter(id=checked.revoked.id).delete()
    values = {"telegram_id": checked.telegram_id, "username": checked.username, "token": checked.token, "route": ""}
    values |= {"may_replace_webhook": replace_webhook, "trouble": "", "trouble_detail": "", "conflict_at": None}
    values["checked_at"] = timezone.now()  # The answer to a check of the old token, if one is under way, is dropped.
    new = {"workspace_id": bot.workspace_id, "secret": secrets.token_urlsafe(32)}
    try:
        connection, _ = Connection.objects.update_or_create(bot=bot, defaults=values, create_defaults=values | new)
    except IntegrityError:
        raise TokenTaken from None
    enqueue(REGISTER, connection.id, bot.workspace_id, delay=5)
    return connection


def release(connection: Connection) -> None:
    """Remove our webhook, but not one that another service has set since."""
    client = Client(connection.token)
    with suppress(*TelegramFailure):
        if connection.route != POLLING and client.call("getWebhookInfo").get("url") == connection.route:
            client.call("deleteWebhook")
