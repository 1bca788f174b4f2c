"""Talking to a bot without Telegram: HTTP sessions and the playground."""

import time
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.assistant.command_parsing import parse_command
from apps.assistant.menu import spelled_out
from apps.assistant.recording import checked_time
from apps.bots.access import UserBlocked, user_access_of
from apps.bots.models import Bot
from apps.chats.audience import admits
from apps.chats.intake import NO_REPLY, Address, Incoming, Sender, receive
from apps.chats.models import Chat, IdempotencyKey, Message
from apps.core.database import release_connection
from apps.core.errors import Conflict
from apps.core.text import without_tokens

LONGEST_MESSAGE = 32_000


class KeyReused(Conflict):
    code = "idempotency_key_reused"


def post_message(
    *,
    bot: Bot,
    address: Address,
    text: str,
    user_id: str = "",
    metadata: dict[str, Any] | None = None,
    idempotency_key: str = "",
    remark: str = "",
) -> Message:
    """Store a message for the ordinary turn. A repeated key returns the message that it stored the first time."""
    text, command = without_tokens(text), parse_command(text)
    erases_all = command and command.erases_all
    if user_id and not erases_all and not admits(bot, user_access_of(bot, address.channel, user_id)):
        raise UserBlocked
    sender = Sender(user_id) if user_id else None
    is_command = bool(command and command.is_run_by_code)
    incoming = Incoming(address, sender, text, is_command=is_command, metadata=metadata, remark=remark)
    return _store_once(bot, spelled_out(bot, incoming), idempotency_key)


def record_message(
    *,
    bot: Bot,
    address: Address,
    text: str,
    user_id: str = "",
    metadata: dict[str, Any] | None = None,
    idempotency_key: str = "",
    sent_at: datetime | None = None,
) -> Message:
    """Store a message to be remembered and not answered. It is only words, even if it reads as a command."""
    if user_id and not admits(bot, user_access_of(bot, address.channel, user_id)):
        raise UserBlocked
    sent_at = checked_time(bot, address, user_id, sent_at) if sent_at else timezone.now()
    sender = Sender(user_id) if user_id else None
    incoming = Incoming(address, sender, without_tokens(text), sent_at=sent_at, metadata=metadata, remark=NO_REPLY)
    return _store_once(bot, incoming, idempotency_key)


def _store_once(bot: Bot, incoming: Incoming, idempotency_key: str) -> Message:
    try:
        with transaction.atomic():
            message = receive(bot, incoming)
            if idempotency_key:
                IdempotencyKey.objects.create(
                    workspace_id=bot.workspace_id, bot=bot, key=idempotency_key, message=message
                )
    except IntegrityError:
        used = IdempotencyKey.objects.filter(bot=bot, key=idempotency_key).select_related("message__chat").first()
        if used is None:
            raise
        message, text = used.message, incoming.text
        same_text = message.text == text or (incoming.is_command and text.lower().startswith(message.text))
        same_kind = (message.remark == NO_REPLY) == (incoming.remark == NO_REPLY)
        if message.chat.external_id != incoming.address.external_id or not (same_text and same_kind):
            raise KeyReused("This Idempotency-Key was already used for a different message.") from None
    return message


def replies_to(message: Message) -> QuerySet[Message]:
    """The first of these is the message's reply."""
    later = Message.objects.filter(chat_id=message.chat_id, seq__gt=message.seq)
    # In a paused chat, later commands are answered before this message.
    commands = later.filter(kind=Message.Kind.COMMAND).values("seq")
    replies = later.filter(Q(answers_seq__gte=message.seq) & ~Q(answers_seq__in=commands) | Q(operator__isnull=False))
    return replies.exclude(kind=Message.Kind.ASIDE).order_by("seq")


def wait_for_reply(message: Message, seconds: float) -> Message | None:
    """Wait for the reply by polling, because LISTEN does not work through PgBouncer and Redis may be down."""
    replies = replies_to(message)
    if message.kind == Message.Kind.DIALOG and Chat.objects.filter(id=message.chat_id, paused=True).exists():
        seconds = 0
    deadline, pause = time.monotonic() + seconds, 0.02
    unanswered = Chat.objects.filter(id=message.chat_id, answered_seq__lt=message.seq)
    while True:
        # Read before the reply, so that a reply stored in between is not missed. A limit can end a turn with none.
        waiting = unanswered.exists()
        if (reply := replies.first()) or not waiting or (left := deadline - time.monotonic()) <= 0:
            return reply
        release_connection()
        time.sleep(min(pause, left))
        # A reply that is already late is looked for less often, since many callers may be waiting for a hung model.
        pause = min(pause * 1.25, 0.25 if seconds - left < 10 else 1)


def whole_answer(message: Message, reply: Message) -> str:
    """The reply's text, with any notices about the message, since an HTTP caller gets only one text."""
    before = interim_notices(message, before=reply.seq) if reply.seq > message.seq + 1 else ()
    return "\n\n".join([*before, reply.text, *(notice.text for notice in notices_after(reply))])


def notices_after(reply: Message) -> list[Message]:
    """Those that were stored with it: that a person is being called, and a request to confirm."""
    count = len({"handoff", "asks_to_confirm"} & {*(reply.trace or ())})
    later = Message.objects.filter(chat_id=reply.chat_id, seq__range=(reply.seq + 1, reply.seq + count))
    return list(later.order_by("seq")) if count else []


def interim_notices(message: Message, *, before: int | None = None) -> list[str]:
    later = Message.objects.filter(Q(seq__lt=before) if before else Q(), chat_id=message.chat_id, seq__gt=message.seq)
    asides = later.filter(kind=Message.Kind.ASIDE, answers_seq=message.seq)
    return list(asides.order_by("seq").values_list("text", flat=True))
