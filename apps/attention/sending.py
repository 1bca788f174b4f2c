"""The job that sends a bot's notifications, and folds a flood of them into one message."""

import hashlib
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation

from apps.attention.models import Notification
from apps.attention.notifying import Recipient, chat_with, mailed_owners, notify
from apps.attention.wording import Letter, letter_for
from apps.bots.access import user_access_of
from apps.bots.models import Bot, Problem
from apps.bots.problems import report, succeeded
from apps.chats import channels
from apps.chats.linked_threads import own_thread
from apps.chats.models import Chat, Message
from apps.core.database import through_outages
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.mail import MailFailed, send_to
from apps.core.text import one_line

Kind, State = Notification.Kind, Notification.State

FLOOD_WINDOW = timedelta(minutes=10)
BEFORE_FOLDING: dict[str, int] = {
    Kind.ALERT: 3,
    Kind.HANDOFF: 10,
    Kind.REMINDER: 3,
    Kind.HANDED_BACK: 3,
    Kind.WROTE: 60,
}
SECONDS_BETWEEN_FOLDS = (15, 60, 300)
GIVE_UP_AFTER = timedelta(hours=24)
KEPT = timedelta(days=180)
WORTH_AN_EMAIL = (Kind.HANDOFF, Kind.ALERT, Kind.DIGEST)


def send_notifications(lease: Lease) -> bool:
    if (bot := Bot.objects.filter(id=lease.subject).first()) is None:
        return False
    queues = defaultdict[Any, list[Notification]](list)
    for one in Notification.objects.filter(bot=bot, state=State.PENDING).order_by("id"):
        apart = one.chat_id if one.kind == Kind.WROTE else None if one.kind in BEFORE_FOLDING else one.id
        queues[one.member_id, one.channel, one.external_id, one.kind, apart].append(one)
    waits = []
    for queue in queues.values():
        some, due_at = _next_message(queue)
        if (wait := (due_at - timezone.now()).total_seconds()) <= 0:
            _deliver(bot, some, lease)
            return True
        waits.append(wait)
    if waits:
        raise RetryLater(min(waits))
    return False


def fingerprint_of(text: str) -> str:
    return hashlib.sha256(one_line(text).encode()).hexdigest()


def prune_notifications() -> None:
    Notification.objects.filter(created_at__lt=timezone.now() - KEPT).delete()


def _next_message(queue: list[Notification]) -> tuple[list[Notification], datetime]:
    """Which of one recipient's notifications go together, and when."""
    first, due_at = queue[0], max(one.send_after for one in queue)
    if first.kind not in BEFORE_FOLDING:
        return queue, due_at
    recent = _sent_to_the_same(first).filter(kind=first.kind, sent_at__gt=timezone.now() - FLOOD_WINDOW)
    times = sorted(filter(None, recent.values_list("sent_at", flat=True).distinct()))
    if (over := len(times) - BEFORE_FOLDING[first.kind]) >= 0:
        pause = SECONDS_BETWEEN_FOLDS[min(over, len(SECONDS_BETWEEN_FOLDS) - 1)]
        return queue, max(due_at, times[-1] + timedelta(seconds=pause))
    # Only a message about one chat can be replied to, so people who ask for a person are kept apart while possible.
    one_by_one = first.kind == Kind.HANDOFF or (first.kind != Kind.WROTE and len(queue) <= -over)
    return queue[:1] if one_by_one else queue, due_at


def _deliver(bot: Bot, some: list[Notification], lease: Lease) -> None:
    first, rows = some[0], Notification.objects.filter(id__in=[one.id for one in some])
    if first.kind == Kind.UNDELIVERED and first.message and first.message.delivery == Message.Delivery.PENDING:
        rows.update(send_after=timezone.now() + timedelta(seconds=backoff(first.tries)), tries=first.tries + 1)
        return
    if not _may_be_told(bot, first):
        _give_up(bot, some, rows)
        return
    member = first.member
    with translation.override(member.user.language if member and not first.channel else bot.language):
        letter = letter_for(bot, first.kind, rows, by_email=not first.channel)
    if letter is None:  # What it was about has been erased or settled.
        rows.delete()
        return
    cause = "admin_unreachable" if first.channel else "mail_refused"
    recipient = (first.channel, first.external_id or first.member_id)
    try:
        part_ids = _write(bot, first, letter, rows, lease) if first.channel else _mail(bot, first, letter, lease)
    except channels.SlowDown as slow_down:
        rows.update(send_after=timezone.now() + timedelta(seconds=slow_down.seconds))
    except channels.Unreachable:
        if timezone.now() - first.created_at > GIVE_UP_AFTER:
            report(bot, Problem.Area.ATTENTION, cause, about=recipient)
            _give_up(bot, some, rows)
        else:
            rows.update(send_after=timezone.now() + timedelta(seconds=backoff(first.tries)), tries=first.tries + 1)
    except (channels.Undeliverable, channels.ReaderLeft, channels.ChatMoved) as error:
        if isinstance(error, channels.ReaderLeft):
            _stored_chat(bot, first).update(blocked=True)
        report(bot, Problem.Area.ATTENTION, cause, about=recipient)
        _give_up(bot, some, rows)
    else:
        known = {"fingerprint": ""} if all(part_ids) else {}
        through_outages(lambda: rows.update(state=State.SENT, sent_at=timezone.now(), part_ids=part_ids, **known))
        succeeded(bot, Problem.Area.ATTENTION, about=[recipient])


def _may_be_told(bot: Bot, one: Notification) -> bool:
    """The recipient may have lost their rights while it waited."""
    if not one.channel:
        return bool(one.member and one.member.can_edit)
    access = user_access_of(bot, one.channel, one.external_id)
    return one.kind == Kind.NOT_ADMIN or (access.is_admin and not access.blocked)


def _write(bot: Bot, first: Notification, letter: Letter, rows: QuerySet[Notification], lease: Lease) -> list[str]:
    chat = chat_with(bot, Recipient(first.member_id, first.channel, first.external_id))
    thread = own_thread(_stored_chat(bot, first).values_list("last_thread", flat=True).first())
    if (channel := channels.channel_for(chat, thread)) is None:
        raise channels.Undeliverable("admin_unreachable")
    # A reply may come before the ids are recorded, or after a send whose answer was lost.
    rows.update(fingerprint=fingerprint_of(letter.text))
    part_ids = []
    for part in channel.split(Message(chat=chat, kind=Message.Kind.NOTICE, text=letter.text, buttons=letter.buttons)):
        channel.wait_to_send(scheduled=False)
        lease.check()
        try:
            part_ids.append(channel.send(part))
        except channels.Unconfirmed:
            part_ids.append("")
    return part_ids


def _mail(bot: Bot, first: Notification, letter: Letter, lease: Lease) -> list[str]:
    """A notification is its own stored copy for one recipient, and keeps no text that an erasure would miss."""
    assert first.member
    key = f"{first.id}.{fingerprint_of(letter.text)[:24]}"
    lease.check()
    try:
        send_to(first.member.user.email, f"{bot.name}: {letter.subject}", letter.text, key=key)
    except MailFailed as failure:
        raise (channels.Undeliverable if failure.is_final else channels.Unreachable)("mail_refused") from None
    return []


@transaction.atomic
def _give_up(bot: Bot, some: list[Notification], rows: QuerySet[Notification]) -> None:
    """What no other admin gets in a chat goes to the owners by email."""
    first = some[0]
    rows.update(state=State.FAILED, fingerprint="")
    if not first.channel or first.kind not in WORTH_AN_EMAIL:
        return
    for one in some:
        twins = Notification.objects.filter(bot=bot, kind=one.kind, item=one.item_id, since=one.since)
        if (one.item_id or one.since) and not twins.exclude(state=State.FAILED).exists():
            about = {name: getattr(one, name) for name in ("chat_id", "item_id", "since")}
            notify(bot, Kind(one.kind), mailed_owners(), **about)


def _sent_to_the_same(one: Notification) -> QuerySet[Notification]:
    return Notification.objects.filter(bot=one.bot_id, external_id=one.external_id, member=one.member_id)


def _stored_chat(bot: Bot, to: Notification) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, channel=to.channel, external_id=to.external_id, account="")
