"""Saving a bot together with its fields and its Telegram connection, for the web admin and the API."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db import IntegrityError, transaction
from django_scopes import scope

from apps.accounts.models import Member
from apps.bots.editing import create_bot, update_bot
from apps.bots.models import Bot, Problem, PromptVersion
from apps.bots.problems import report
from apps.bots.versions import record_version
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RetryLater
from apps.memory.fields import Choices, choices_that_restore, layout_of, sync_fields
from apps.memory.sheet import Layout
from apps.schedules.timers import follow_bot_zone
from apps.telegram.apps import REGISTER
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import POLLING, Connection
from apps.telegram.registration import publish_menu, register
from apps.telegram.tokens import CheckedToken, TokenTaken, check_token


def connection_of(bot: Bot) -> Connection | None:
    return Connection.objects.filter(bot=bot).first()


def save_bot(
    *,
    by: Member,
    bot: Bot | None,
    values: Mapping[str, Any],
    choices: Choices | None = None,
    seen_version: int | None = None,
    token: str | None = None,
    replace_webhook: bool = True,
) -> Bot:
    """Create or change a bot. A `token` of None leaves Telegram alone, and an empty one disconnects."""
    checked = check_token(token, bot, replace_webhook=replace_webhook) if token else None
    old, old_language, old_zone = (connection_of(bot), bot.language, bot.time_zone) if bot else (None, None, None)
    with transaction.atomic():
        if bot:
            saved = update_bot(bot=bot, values=values, seen_version=seen_version)
        else:
            saved = create_bot(workspace=by.workspace, values=values)
        # A later release may read more fields out of the same prompt, which saving a greeting must not add.
        about_fields = "memory_prompt" in values or choices not in (None, Choices())
        layout = sync_fields(saved, choices or Choices()) if about_fields else layout_of(saved)
        record_version(saved, layout.fields, by)
        if old_zone not in (None, saved.time_zone):
            follow_bot_zone(saved)
        if old and token is not None and not (checked and checked.telegram_id == old.telegram_id):
            Connection.objects.filter(id=old.id).delete()
            transaction.on_commit(lambda: release(old))
        connection = _connect(saved, checked) if checked else None
    if connection:
        with suppress(RetryLater):  # The job that `_connect` left takes over.
            register(connection)
    elif old and token is None and saved.language != old_language:
        old.bot = saved
        publish_menu(old)
    return saved


def restore_prompts(*, version: PromptVersion, by: Member, seen_version: int | None = None) -> Bot:
    """As a new version."""
    return save_bot(
        by=by,
        bot=version.bot,
        values={"system_prompt": version.system_prompt, "memory_prompt": version.memory_prompt},
        choices=choices_that_restore(Layout.of(version.memory_prompt, version.fields)),
        seen_version=seen_version,
    )


def _connect(bot: Bot, checked: CheckedToken) -> Connection:
    if checked.revoked:  # Only a bot's real owner can have its token revoked and get the next one.
        with scope(workspace=checked.revoked.workspace_id):
            report(checked.revoked.bot, Problem.Area.TELEGRAM, "telegram_token")
            Connection.objects.filter(id=checked.revoked.id).delete()
    values = {"telegram_id": checked.telegram_id, "username": checked.username, "token": checked.token, "route": ""}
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
