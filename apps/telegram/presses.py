"""Buttons as Telegram's inline keyboards, and the presses that come back from them."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import translation

from apps.attention import admin_replies
from apps.chats import buttons
from apps.chats.intake import Incoming, receive, topics_at
from apps.chats.locking import lock_chats, locked
from apps.chats.models import Message
from apps.chats.outbox import store_outgoing
from apps.core import network
from apps.core.database import requires_transaction
from apps.telegram.admission import admit
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import Connection
from apps.telegram.parsing import Identity, read_post
from apps.telegram.updates import Post, Press

# A button's data holds only 64 bytes, so it names the stored message and the button's place under it.
_PLACE = re.compile(r"([0-9a-f]{32}):([0-9]{1,3})")
# These are carried whole, so that they outlive the stored message. Each checks its own code and who may use it.
_SELF_CONTAINED = ("/rules ", "/reminders ", *admin_replies.BUTTON_COMMANDS)

Keyboard = list[list[dict[str, str]]]


def keyboard_of(message: Message, *, answers: bool = True) -> Keyboard:
    def data(position: int, command: str) -> str:
        return command if command.startswith(_SELF_CONTAINED) else f"{message.id.hex}:{position}"

    return [
        [{"text": label, "callback_data": data(position, command)}]
        for position, (label, command) in enumerate(message.buttons or ())
        if command or answers
    ]


@requires_transaction
def take_press(connection: Connection, press: Press) -> None:
    """Stores what the button says as the presser's message, or tells them why it did nothing."""
    answer = {"callback_query_id": press.id}
    with translation.override(connection.bot.language):
        try:
            presser = _presser(connection, press)
            if presser and press.data.startswith(admin_replies.BUTTON_COMMANDS):
                answer["text"] = admin_replies.take_press(connection.bot, presser.address, press.data)
            elif presser and admit(connection, presser):
                _store(connection, press, presser)
        except buttons.DeadButton as dead:
            answer["text"] = dead.detail
    _call_later(connection, "answerCallbackQuery", **answer)


def _presser(connection: Connection, press: Press) -> Incoming | None:
    """A message from whoever pressed, in the place where they did. Its text is yet to be filled in."""
    if press.message is None:
        return None
    place = press.message.model_dump(
        include={"message_id", "chat", "message_thread_id", "is_topic_message", "direct_messages_topic"}
    )
    post = Post.model_validate(place | {"from": press.user, "text": "…", "date": int(time.time())})
    incoming = read_post(post, Identity(connection.telegram_id, connection.username))
    return replace(incoming, external_id="", addressed=True) if incoming and not incoming.by_an_admin else None


def _store(connection: Connection, press: Press, presser: Incoming) -> None:
    if press.data.startswith(_SELF_CONTAINED):
        receive(connection.bot, replace(presser, text=press.data, is_command=True))
        return
    if not (press.message and (place := _PLACE.fullmatch(press.data))):
        raise buttons.ButtonGone
    named = Message.objects.filter(id=UUID(place[1]))
    # Telegram names no topic for a message that the bot can no longer read, so every topic is searched.
    chats = lock_chats(topics_at(connection.bot, presser.address).filter(id__in=named.values("chat")))
    if not (chats and (message := named.first()) and _may_be(message, press.message)):
        raise buttons.ButtonGone
    presser = replace(presser, address=replace(presser.address, topic=chats[0].topic, thread=message.thread))
    said = buttons.press(chats[0], message, int(place[2]), presser)
    if said.kind == Message.Kind.COMMAND:
        return
    # A press leaves nothing in the chat, and a bot cannot write in a person's name, so the bot repeats it.
    with locked(chats[0]) as chat:
        name = f"{presser.sender.name}: " if chat.is_group and presser.sender else ""
        store_outgoing(chat, f"👉 {name}{said.text}", kind=Message.Kind.ASIDE, answers_seq=said.seq, thread=said.thread)
    if buttons.takes_one_answer(message) and not chat.is_group:  # In a group, the others have yet to answer.
        where = {"chat_id": press.message.chat.id, "message_id": press.message.message_id}
        left = {"inline_keyboard": keyboard_of(message, answers=False)}
        _call_later(connection, "editMessageReplyMarkup", **where, reply_markup=left)


def _may_be(message: Message, post: Post) -> bool:
    """A send that is unconfirmed or not yet recorded has no id to compare."""
    return message.delivery != Message.Delivery.SENT or str(post.message_id) in message.external_ids


def _call_later(connection: Connection, method: str, **params: Any) -> None:
    client = Client(connection.token)

    async def call() -> None:
        with suppress(*TelegramFailure):
            await client.acall(method, answering=True, **params)

    transaction.on_commit(lambda: network.start(call()))
