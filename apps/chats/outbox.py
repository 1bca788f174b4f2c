"""Replies are stored first and sent afterwards, part by part, so a failed send never costs a second model call."""

from datetime import timedelta
from typing import Any, NoReturn

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.bots.models import Bot, Problem
from apps.bots.problems import report, succeeded
from apps.chats import channels
from apps.chats.channel_types import registered
from apps.chats.channels import Channel, SendError
from apps.chats.intake import TURN
from apps.chats.linked_threads import place_of_thread
from apps.chats.locking import LockedChat, locked
from apps.chats.models import UNDELIVERED, Chat, Message
from apps.chats.moving import move_chat
from apps.chats.signals import message_written
from apps.core import standby
from apps.core.database import through_outages
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, RetryLater, backoff

GIVE_UP_AFTER = timedelta(hours=24)
OVERDUE_AFTER = timedelta(minutes=1)


def store_reply(chat: LockedChat, text: str, *, answers: Message, kind: Message.Kind, **values: Any) -> Message:
    """Stores a reply, and marks every message up to `answers` as answered."""
    if chat.paused:  # In a paused chat the bot answers only commands, and earlier messages must stay unanswered.
        Message.objects.filter(id=answers.id).update(addressed=False)
    else:
        chat.answered_seq = answers.seq
    if answers.is_trigger:
        values = {name: getattr(answers, name) for name in ("scheduled", "broadcast", "buttons")} | values
    return store_outgoing(chat, text, kind=kind, answers_seq=answers.seq, thread=answers.thread, **values)


def mark_answered(chat: LockedChat, last: Message) -> None:
    """Marks every message up to `last` as answered, without storing a reply."""
    chat.answered_seq = last.seq
    chat.save(update_fields=["answered_seq"])


def store_outgoing(chat: LockedChat, text: str, **values: Any) -> Message:
    """Saves a new message of the bot's, and the chat's `last_seq` and `answered_seq`."""
    message = outgoing(chat, text, **values)
    message.save()
    chat.save(update_fields=["last_seq", "answered_seq"])
    message_written.send(Message, chat=chat, message=message)
    return message


def outgoing(chat: LockedChat, text: str, **values: Any) -> Message:
    """Builds a message of the bot's with the chat's next seq. The caller saves both, and sends `message_written`."""
    chat.last_seq += 1
    return Message(
        workspace_id=chat.workspace_id,
        chat=chat,
        seq=chat.last_seq,
        role=Message.Role.ASSISTANT,
        text=text,
        delivery=Message.Delivery.PENDING if chat.channel_type.factory else Message.Delivery.SENT,
        **{"thread": chat.last_thread or ""} | values,
    )


def undelivered_of(bot: Bot) -> QuerySet[Message]:
    """Replies that failed, were never confirmed, or are waiting for another try. The latest first."""
    return (
        Message.objects.filter(UNDELIVERED, chat__bot=bot, withheld=False).select_related("chat").order_by("-sent_at")
    )


def stuck_of(bot: Bot) -> QuerySet[Message]:
    """Replies that are long overdue although no try has failed, as when no worker is running."""
    untried = Message.objects.filter(chat__bot=bot, delivery=Message.Delivery.PENDING, send_after=None)
    return untried.filter(sent_at__lt=timezone.now() - OVERDUE_AFTER)


def has_sent_anything(bot: Bot) -> bool:
    """Whether a message of the bot's has gone out through a channel, outside the playground."""
    sending = [name for name, channel in registered.items() if channel.factory and not channel.is_test]
    sent = Message.objects.filter(chat__bot=bot, chat__channel__in=sending, chat__dormant=False)
    return sent.filter(delivery=Message.Delivery.SENT).exists()


def send_again(*, message: Message) -> None:
    standby.require_live()
    with locked(message.chat) as locked_chat:
        if not requeue_failed(locked_chat, message):
            raise Refusal(_("Only a message that failed can be sent again."))


def requeue_failed(chat: LockedChat, message: Message, **values: Any) -> bool:
    """Queues the message again if it has failed. Parts that did arrive are not repeated."""
    failed = Message.objects.filter(id=message.id, delivery=Message.Delivery.FAILED, withheld=False)
    if not failed.update(delivery=Message.Delivery.PENDING, send_after=None, **values):
        return False
    enqueue(TURN, chat.id, chat.workspace_id)
    return True


def deliver(chat: Chat, message: Message, channel: Channel, lease: Lease) -> None:
    """Send the parts that are still unsent. Raises RetryLater when that has to wait."""
    if message.send_after and (wait := (message.send_after - timezone.now()).total_seconds()) > 0:
        raise RetryLater(wait)
    try:
        _send_parts(chat, message, channel, lease)
    except channels.SlowDown as slow_down:
        _postpone(message, slow_down.seconds)
    except channels.ChatMoved as moved:
        move_chat(chat.bot, chat.channel, chat.external_id, moved.external_id)
        raise RetryLater(backoff(lease.retries) - 1) from None
    except channels.ReaderLeft:
        Chat.objects.filter(id=chat.id).update(blocked=True)
        give_up(message)
    except channels.Unreachable as error:
        if lease.retries >= RETRIES_WORTH_REPORTING:
            _report(chat, message, error)
        if timezone.now() - message.sent_at < GIVE_UP_AFTER:
            _postpone(message, backoff(lease.retries))
        give_up(message)
    except channels.Undeliverable as error:
        _report(chat, message, error)
        give_up(message)


def give_up(message: Message) -> None:
    _record(message, delivery=Message.Delivery.FAILED)


def _send_parts(chat: Chat, message: Message, channel: Channel, lease: Lease) -> None:
    parts, part_ids = channel.split(message), message.part_ids or []
    for part in parts[len(part_ids) :]:
        channel.wait_to_send(scheduled=bool(message.scheduled))
        lease.check()
        try:
            part_ids.append(channel.send(part))
        except channels.Unconfirmed as error:
            part_ids.append("")
            _record_with_retries(message, part_ids=part_ids)  # Recorded before the report, which may fail.
            _report(chat, message, error)
        if len(part_ids) < len(parts):
            _record_with_retries(message, part_ids=part_ids)
    delivery = Message.Delivery.SENT if all(part_ids) else Message.Delivery.UNCONFIRMED
    _record_with_retries(message, part_ids=part_ids, external_id=next(iter(part_ids), ""), delivery=delivery)
    if delivery == Message.Delivery.SENT:
        _clear_problems(chat, message)


def _record_with_retries(message: Message, **values: Any) -> None:
    """Records a send, however long Postgres is out of order, because an unrecorded part would be sent again."""
    through_outages(lambda: _record(message, **values))


def _postpone(message: Message, seconds: float) -> NoReturn:
    # The delay is stored on the message too, because the user's next message makes the job due at once.
    _record(message, send_after=timezone.now() + timedelta(seconds=seconds))
    raise RetryLater(seconds)


def _record(message: Message, **values: Any) -> None:
    vars(message).update(values)
    Message.objects.filter(id=message.id).update(**values)


def _report(chat: Chat, message: Message, error: SendError) -> None:
    report(chat.bot, _area_of(chat, message), error.cause, error.detail, chat_id=chat.id)


def _clear_problems(chat: Chat, message: Message) -> None:
    # A channel without an area of its own shares the model's, and sending an apology does not mend the model.
    if chat.bot.open_problems != [] and (area := _area_of(chat, message)) != Problem.Area.REPLY:
        succeeded(chat.bot, area, chat_id=chat.id)


def _area_of(chat: Chat, message: Message) -> Problem.Area:
    """A linked thread goes through another channel than its chat's."""
    return Problem.Area(registered[place_of_thread(chat, message.thread)[0]].problem_area)
