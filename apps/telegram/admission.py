"""Checking a sender's access. A message from a user without access is not stored, and costs no model call."""

import re
import time
from contextlib import suppress
from dataclasses import replace

from django.db import transaction

from apps.assistant import notices
from apps.assistant.command_parsing import DEAD_LINK, parse_command
from apps.bots.access import user_access_of
from apps.bots.links import CODE, invite_links, redeem
from apps.bots.models import Bot, UserAccess
from apps.chats.audience import admits
from apps.chats.intake import Address, Incoming, chats_at
from apps.chats.linked_threads import end_links
from apps.chats.locking import lock_chats
from apps.chats.models import Person
from apps.core import network
from apps.core.database import requires_transaction
from apps.telegram import rate_limits
from apps.telegram.addresses import destination_of
from apps.telegram.apps import TELEGRAM
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import Connection

_PER_STRANGER = rate_limits.Limit(1, rate_limits.LONGEST_WINDOW)
_PER_BOT = rate_limits.Limit(5, 1)  # A crowd of strangers must not use up the sends that the bot's own users need.
# What Telegram allows in a link. An invite or admin code that was cut short or mistyped is still a secret.
_PARAMETER = re.compile(r"(?!.*(?:admin|join)-[0-9a-f]{12})[\w-]{1,64}", re.ASCII | re.IGNORECASE)


@requires_transaction
def admit(connection: Connection, incoming: Incoming) -> Incoming | None:
    """Returns the message as it is to be stored, or None. A blocked user is told nothing."""
    incoming = _follow_link(connection.bot, incoming)
    if may_write(connection, incoming):
        return (
            incoming if not incoming.shown or may_write(connection, incoming.shown) else replace(incoming, shown=None)
        )
    if not incoming.address.is_group and not (user_access := _user_access(connection.bot, incoming)).blocked:
        notice = _reason_for(connection.bot, user_access, incoming)
        # In a private chat, the chat's id is also the user's.
        tell_without_storing(
            connection, incoming.address, notice(connection.bot.language, id=incoming.address.external_id)
        )
    return None


def may_write(connection: Connection, incoming: Incoming) -> bool:
    """Whether the sender has access. A known user who has lost it may still send the command to erase their data."""
    user_access = _user_access(connection.bot, incoming)
    if admits(connection.bot, user_access):
        return True
    command = parse_command(incoming.text) if incoming.is_command else None
    known = Person.objects.filter(bot=connection.bot, channel=user_access.channel, external_id=user_access.external_id)
    return bool(command and command.erases_all and known.exists())


def _user_access(bot: Bot, incoming: Incoming) -> UserAccess:
    assert incoming.sender
    return user_access_of(bot, TELEGRAM, incoming.sender.external_id)


def _follow_link(bot: Bot, incoming: Incoming) -> Incoming:
    """Notes where "/start X" came from. A code is redeemed and removed, since a viewer could read it here."""
    command = parse_command(incoming.text) if incoming.is_command else None
    if not (command and command.name == "start"):
        return incoming
    if _PARAMETER.fullmatch(command.argument) and command.argument != DEAD_LINK:
        return replace(incoming, came_from=command.argument, start_parameter=command.argument)
    if not CODE.fullmatch(command.argument):
        return incoming
    if incoming.address.is_group:
        return replace(incoming, text="/start")
    if not redeem(bot, command.argument, TELEGRAM, incoming.address.external_id):
        return replace(incoming, text=f"/start {DEAD_LINK}")
    if _user_access(bot, incoming).member_id:  # An admin's rights must not pass to a linked browser.
        own_chat = Address(TELEGRAM, incoming.address.external_id)
        for chat in lock_chats(chats_at(bot, own_chat)):
            end_links(chat)
    name = invite_links(bot).filter(code=command.argument).values_list("name", flat=True).first()
    return replace(incoming, text="/start", came_from=name or "")


def _reason_for(bot: Bot, user_access: UserAccess, incoming: Incoming) -> notices.Notice:
    if user_access.has_ended and bot.access != Bot.Access.ADMINS:
        return notices.ACCESS_ENDED
    if incoming.text == f"/start {DEAD_LINK}":
        return notices.DEAD_LINK
    return notices.ADMINS_ONLY if bot.access == Bot.Access.ADMINS else notices.STRANGER


def tell_without_storing(connection: Connection, address: Address, text: str) -> None:
    """Sends it once after the commit, unless the chat has just been told the same."""
    limits = {f"{connection.id} {address.external_id} {text}": _PER_STRANGER, f"{connection.id} strangers": _PER_BOT}

    def send() -> None:
        if not rate_limits.pacer.try_now(limits, time.monotonic()):
            network.start(_tell(Client(connection.token), address, text))

    transaction.on_commit(send)


async def _tell(client: Client, address: Address, text: str) -> None:
    with suppress(*TelegramFailure):
        await client.acall("sendMessage", answering=True, text=text, **destination_of(address, address.thread))
