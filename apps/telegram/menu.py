"""Keeping a bot's command menu at Telegram in step with its settings."""

from collections.abc import Collection
from uuid import UUID

from apps.assistant import notices
from apps.assistant.menu import Entry, menu_of
from apps.bots.models import Bot, Language, Problem
from apps.bots.problems import dismiss, report
from apps.chats import channels
from apps.core import standby
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, RetryLater, backoff
from apps.telegram.apps import PUBLISH_MENU
from apps.telegram.client import BadToken, Client
from apps.telegram.models import Connection

CALL_SECONDS = 5
REMEMBERED_MENUS = 5


def follow_settings(bot: Bot, changed: Collection[str]) -> None:
    if {"language", "commands", "hidden_commands", "handoff"} & {*changed}:
        for connection_id in Connection.objects.filter(bot=bot).values_list("id", flat=True):
            enqueue(PUBLISH_MENU, connection_id, bot.workspace_id)


def publish_now_or_later(connection: Connection) -> None:
    try:
        _publish(connection.id, retries=0)
    except RetryLater as retry:
        enqueue(PUBLISH_MENU, connection.id, connection.workspace_id, delay=retry.delay)


def menu_job(lease: Lease) -> bool:
    _publish(lease.subject, retries=lease.retries)
    return False


def _publish(connection_id: UUID, *, retries: int) -> None:
    """Raises RetryLater if Telegram is busy. A refusal is reported to the owner."""
    connection = Connection.objects.select_related("bot").filter(id=connection_id).exclude(route="").first()
    # Registering publishes the menu, and both going live and a connection without a route lead to that.
    if connection is None or standby.is_on():
        return
    try:
        _replace_menu(connection)
    except channels.SlowDown as slow_down:
        raise RetryLater(slow_down.seconds) from None
    except (BadToken, channels.ReaderLeft):
        report(connection.bot, Problem.Area.TELEGRAM, "telegram_token")
    except channels.SendError as error:
        if (is_final := isinstance(error, channels.Undeliverable)) or retries >= RETRIES_WORTH_REPORTING:
            report(connection.bot, Problem.Area.TELEGRAM, "telegram_menu", error.detail)
        if not is_final:
            raise RetryLater(backoff(retries)) from None
    else:
        dismiss(connection.bot, cause="telegram_menu")


def _replace_menu(connection: Connection) -> None:
    """A menu that was made in BotFather stays until the owner sets one here."""
    bot, client, menu = connection.bot, Client(connection.token), menu_of(connection.bot)
    if bot.commands or bot.hidden_commands:
        # Stored first, since Telegram may take the menu although its answer is lost.
        sent = [menu, *(one for one in connection.menus if one != menu)][:REMEMBERED_MENUS]
        Connection.objects.filter(id=connection.id).update(menus=sent)
    elif not _is_ours(client.call("getMyCommands", seconds=CALL_SECONDS), connection):
        return
    if menu:
        client.call("setMyCommands", commands=menu, seconds=CALL_SECONDS)
    else:
        client.call("deleteMyCommands", seconds=CALL_SECONDS)


def _is_ours(listed: list[Entry], connection: Connection) -> bool:
    menu = [{"command": one["command"], "description": one["description"]} for one in listed]
    built_in = [
        {"command": name, "description": purpose(language)}
        for name, purpose in notices.MENU.items()
        for language in Language.values
    ]
    return menu in connection.menus or all(one in built_in for one in menu)
