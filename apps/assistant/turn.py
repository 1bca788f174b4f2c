"""The job that answers a chat. Each run takes one step, so that every step has its own retries and deadline."""

import copy
import itertools
from contextlib import suppress

from django.db.models import Q, Subquery
from django.db.models.functions import Least

from apps.assistant.command_parsing import commands_in
from apps.assistant.commands import run_command
from apps.assistant.recording import pass_to_memory
from apps.assistant.replying import answer, apologise
from apps.attention.takeover import pass_on_messages
from apps.chats.channels import Channel, channel_for
from apps.chats.dialog import leading
from apps.chats.intake import NO_REPLY
from apps.chats.locking import Outdated, chat_of
from apps.chats.models import Chat, Message
from apps.chats.outbox import deliver, give_up
from apps.core.jobs.leases import Lease
from apps.schedules.misses import note_failed_send

MOST_MESSAGES = 50
MOST_TOKENS = 24_000
CRASHES_BEFORE_MOVING_ON = 5  # One message that breaks the code must not silence its chat for good.


def take_turn(lease: Lease) -> bool:
    if (chat := chat_of(lease)) is None:
        return False
    if chat.paused:
        with suppress(Outdated):
            pass_on_messages(copy.copy(chat))  # Locking refreshes a chat, and the turn must keep what it started with.
    waiting = _waiting(chat)
    if not waiting:
        return False
    channel = channel_for(chat, waiting[0].thread)

    if waiting[0].delivery:
        about_to_be_erased = not chat.is_group and any(command.erases_all for command in commands_in(waiting))
        if channel and lease.crashes < CRASHES_BEFORE_MOVING_ON and not about_to_be_erased:
            _send(chat, waiting[0], channel, lease)
        else:
            give_up(waiting[0])
        return len(waiting) > 1

    try:
        reply = _respond(chat, waiting, channel, lease)
    except Outdated:
        return True
    if reply is None:
        return chat.answered_seq != waiting[-1].seq
    if channel and (lease.retries or lease.crashes):
        return True  # Send in a new run, which starts with no retries or crashes counted.
    if reply.thread and waiting[0].kind == Message.Kind.COMMAND:  # It may have ended the thread's link.
        channel = channel_for(chat, reply.thread)
    if channel:
        _send(chat, reply, channel, lease)
    return (reply.answers_seq if chat.paused else chat.answered_seq) != waiting[-1].seq


def _waiting(chat: Chat) -> list[Message]:
    """What is still to be sent, then what is still to be answered."""
    messages, unsent = Message.objects.filter(chat=chat), Q(delivery=Message.Delivery.PENDING)
    unanswered = Q(seq__gt=chat.answered_seq, addressed=True)
    if chat.paused:  # Commands still run in a paused chat, because /forget must not wait for an operator.
        unanswered &= Q(kind=Message.Kind.COMMAND)
    # Without a lower bound on seq, Postgres may read all of a long chat to evaluate the OR.
    first = Least(chat.answered_seq, Subquery(messages.filter(unsent).order_by("seq").values("seq")[:1]))
    due = messages.filter(unsent | unanswered, seq__gte=first).order_by("-delivery", "seq")
    return list((due if chat.has_its_users_id else due.select_related("person"))[: MOST_MESSAGES + 1])


def _send(chat: Chat, message: Message, channel: Channel, lease: Lease) -> None:
    deliver(chat, message, channel, lease)
    if message.scheduled and message.kind == Message.Kind.DIALOG and message.delivery == Message.Delivery.FAILED:
        note_failed_send(message)


def _respond(chat: Chat, waiting: list[Message], channel: Channel | None, lease: Lease) -> Message | None:
    if waiting[0].remark == NO_REPLY:
        pass_to_memory(chat, waiting, lease)
        return None
    asking = list(itertools.takewhile(lambda one: one.remark != NO_REPLY, waiting[:MOST_MESSAGES]))
    alike = (Message.Kind.DIALOG, waiting[0].thread, bool(waiting[0].over_cap))
    run = itertools.takewhile(lambda one: (one.kind, one.thread, bool(one.over_cap)) == alike, asking)
    new = waiting[:1] if waiting[0].is_trigger else leading(list(run), MOST_TOKENS)
    if lease.crashes >= CRASHES_BEFORE_MOVING_ON:
        return apologise(chat, new or waiting[:1], lease, "internal")
    if not new:
        return run_command(chat, waiting[0], channel, lease)
    # These must work at once, so a reply ahead of them does not wait out a provider's outage.
    is_urgent = any(command.name in ("forget", "human") for command in commands_in(waiting))
    return answer(chat, new, channel, lease, patient=not is_urgent)
