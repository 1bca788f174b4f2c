"""Somebody whom a closed bot does not admit is told so. Nothing of theirs is stored, and no model is called."""

import time
from contextlib import suppress

from apps.assistant import notices
from apps.chats.intake import Incoming
from apps.telegram import pacing, transport
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import Connection

_PER_STRANGER = pacing.Limit(1, pacing.LONGEST_WINDOW)
_PER_BOT = pacing.Limit(5, 1)  # A crowd of strangers must not use up the sends that the bot's own users need.


def turn_away(connection: Connection, incoming: Incoming) -> None:
    chat_id = incoming.address.external_id  # In a private chat, that is the user's id too.
    limits = {f"{connection.id} stranger {chat_id}": _PER_STRANGER, f"{connection.id} strangers": _PER_BOT}
    if not pacing.pacer.try_now(limits, time.monotonic()):
        transport.start(_tell(Client(connection.token), chat_id, notices.STRANGER(connection.bot.language, id=chat_id)))


async def _tell(client: Client, chat_id: str, text: str) -> None:
    with suppress(*TelegramFailure):
        await client.acall("sendMessage", chat_id=int(chat_id), text=text)
