"""Making a visitor's chat a thread of their Telegram chat. Nothing is erased, and no model is asked again."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from apps.assistant.models import COPIED_FROM, ToolCall
from apps.attention.models import Takeover
from apps.billing.models import Usage
from apps.bots.models import Problem
from apps.cards.joining import join_cards
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Expiry, Message, Person, Reaction
from apps.chats.moving import append_chat
from apps.core.database import purge
from apps.core.paging import pages
from apps.memory.joining import join_memory
from apps.schedules.models import Cancellation
from apps.schedules.timers import set_zone
from apps.search.indexing import move_index

_SEQS_IN_A_TRACE = ("messages", "recalled")


def join_chats(home: LockedChat, other: LockedChat, *, thread: str, person: Person) -> None:
    """Moves all of `other` to the end of `home`, as the words of `person` in `thread`, and deletes it."""
    shift, messages = home.last_seq, Message.objects.filter(chat=other)
    messages.update(thread=thread)
    messages.exclude(person=None).update(person=person)
    Reaction.objects.filter(message__chat=other).update(reader=person.external_id)
    _shift_traces(messages.filter(trace__isnull=False), shift)
    _shift_traces(ToolCall.objects.filter(round__question__chat=other), shift)
    move_index(other, home, shift)
    append_chat(home, other)
    _join_settings(home, other, thread, shift)
    join_memory(home, other, thread=thread, person=person, shift=shift)
    join_cards(home, other, person=person, shift=shift)
    _join_takeovers(home, other)
    cancelled = Cancellation.objects.filter(chat=home).values("schedule")
    Cancellation.objects.filter(chat=other).exclude(schedule__in=cancelled).update(chat=home)
    Expiry.objects.filter(chat=home).delete()  # Retention starts over, since old messages now follow recent ones.
    _rename(other, home)
    purge(Chat.objects.filter(id=other.id))
    set_zone(chat=home, name=home.time_zone)


def _join_settings(home: Chat, other: Chat, thread: str, shift: int) -> None:
    if start := other.dialog_start(""):
        home.dialog_starts[thread] = start + shift
    asked = Message.objects.filter(chat=home, addressed=True, scheduled=None).order_by("-sent_at")
    home.last_thread = next(iter(asked.values_list("thread", flat=True)[:1]), thread)
    home.came_from = home.came_from or other.came_from
    home.last_message_at = max(home.last_message_at, other.last_message_at)
    if other.free_from is not None:
        home.free_from = home.free_from or other.free_from + shift
        home.free_to = None if other.free_to is None else other.free_to + shift
    home.save()


def _join_takeovers(home: Chat, other: Chat) -> None:
    """Admins are told again of what is still unanswered, rather than of all that was moved."""
    if not Takeover.objects.filter(chat=home).exists():
        Takeover.objects.filter(chat=other).update(chat=home)
    Takeover.objects.filter(chat=home).update(told_seq=home.answered_seq)


def _shift_traces(rows: QuerySet[Any], shift: int) -> None:
    for page in pages(rows.only("trace"), "id"):
        for row in page:
            row.trace = _shifted(row.trace, shift)
        rows.model.objects.bulk_update(page, ["trace"])


def _shifted(trace: Mapping[str, Any], shift: int) -> dict[str, Any]:
    """The versions of the chat's memory go with it, so a trace no longer names one."""
    seqs = {key: [seq + shift for seq in trace[key]] for key in _SEQS_IN_A_TRACE if key in trace}
    return {key: value for key, value in trace.items() if key != "memory_version"} | seqs


def _rename(other: Chat, home: Chat) -> None:
    """Rows that name a chat without a foreign key. An erasure finds its copies by these."""
    named = {"bot_id": home.bot_id, "chat_id": other.id}
    Problem.objects.filter(**named).update(chat_id=home.id)
    Usage.objects.filter(**named, at__gte=other.created_at).update(chat_id=home.id)
    copying = ToolCall.objects.filter(trace__has_key=COPIED_FROM)
    for call in copying.filter(**{f"trace__{COPIED_FROM}__contains": str(other.id)}):
        call.trace[COPIED_FROM].append(str(home.id))
        call.save(update_fields=["trace"])
