"""Alerts fire in the transaction of the live memory update that makes them true, so each fires once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from apps.attention.alerts import alerts_of
from apps.attention.inbox import open_item
from apps.attention.models import Alert, Item, Notification
from apps.attention.notifying import notify, recipients_of
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.errors import Refusal
from apps.memory.backlog import is_backlog
from apps.memory.batches import Batch
from apps.memory.conditions import Met
from apps.memory.overview import NOTES
from apps.memory.people import Heading, Test, heading_called, headings_in, passes
from apps.memory.sheet import EMPTY, Changes, Fact, Slot, Span
from apps.memory.store import Reading

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Watch:
    """A bot's alerts during one memory update."""

    in_prose: list[Alert]
    tests: list[Alert]
    live: list[Message]  # The batch without what was imported, caught up on, or written by a member.

    @property
    def conditions(self) -> list[str]:
        return [alert.condition for alert in self.in_prose]

    def updated(self, chat: LockedChat, before: Reading, changes: Changes, met: Sequence[Met]) -> None:
        for one in met:
            if one.message in self.live:
                _fire_unless_open(chat, self.in_prose[one.condition], one.message, one.quote)
        headings = headings_in(before.layout)
        for alert in self.tests:
            if heading := heading_called(alert.field, headings):
                for slot, fact in changes.items():
                    with suppress(Refusal):  # The field's unit has changed, and the alert's value is no number in it.
                        self._test(chat, alert, heading, before, slot, fact or Fact(""))

    def _test(self, chat: LockedChat, alert: Alert, heading: Heading, before: Reading, slot: Slot, fact: Fact) -> None:
        def held(one: Fact | None) -> bool:
            return passes(heading, alert.test, alert.value, one.value if one else "", chat.id)

        is_past = slot.day and slot.day < before.day - DAY
        if str(slot.field or NOTES) != heading.key or is_past or not held(fact) or held(before.sheet.get(slot)):
            return
        # A reading that was past its bound yesterday too has not become so. A day's words are news each day.
        is_a_first_reading = alert.test in (Test.AT_LEAST, Test.AT_MOST) and slot not in before.sheet
        yesterdays = before.sheet.get(replace(slot, day=slot.day - DAY)) if slot.day and is_a_first_reading else None
        if yesterdays and held(yesterdays) and _has_fired_lately(chat, alert):
            return
        if cited := [one for one in self.live if one.seq in fact.sources or not fact.value]:
            about = f" ({before.layout.names.get(slot.subject, '?')})" if slot.subject else ""
            detail = f"{fact.label if slot.note and fact.label else heading.label}{about}: {fact.value or EMPTY}"
            _fire(chat, alert, cited[-1], fact.quotes.get(cited[-1].seq), detail)


def watch_for(chat: Chat, batch: Batch) -> Watch | None:
    live = [one for one in batch.messages if one.role == Message.Role.USER and not is_backlog(chat, one.seq)]
    if not (live and (alerts := list(alerts_of(chat.bot)))):
        return None
    return Watch([one for one in alerts if one.condition], [one for one in alerts if one.field], live)


def _has_fired_lately(chat: Chat, alert: Alert) -> bool:
    """Notes that the alert is still true, if it was so within two days."""
    recent = Item.objects.filter(chat=chat, alert=alert, repeated_at__gt=timezone.now() - 2 * DAY)
    return bool(recent.update(repeated_at=timezone.now()))


def _fire_unless_open(chat: LockedChat, alert: Alert, message: Message, quote: Span) -> None:
    """A condition in prose stays true while its item is open and the person brings it up again within a day."""
    theirs = Item.objects.filter(chat=chat, alert=alert, message__person=message.person_id)
    still_true = theirs.filter(done_at=None, repeated_at__gt=timezone.now() - DAY)
    if not (still_true.update(repeated_at=timezone.now()) or theirs.filter(message=message).exists()):
        _fire(chat, alert, message, quote, "")


def _fire(chat: LockedChat, alert: Alert, message: Message, quote: Span | None, detail: str) -> None:
    # The lock keeps the alert from being deleted before this commits. All are locked at once, since two chats that
    # each fire several would otherwise wait for each other.
    if alert not in alerts_of(chat.bot).select_for_update(no_key=True):
        return
    start, end = quote or (0, None)
    values = {"alert": alert, "alert_title": alert.title, "detail": detail, "quote_start": start, "quote_end": end}
    item = open_item(chat, Item.Kind.ALERT, message, **values)
    notify(chat.bot, Notification.Kind.ALERT, recipients_of(chat.bot), chat=chat, item=item)
