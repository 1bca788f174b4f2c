"""How a fill's draft gets along with live memory, which goes on writing to the same fields."""

from collections import defaultdict
from dataclasses import replace
from datetime import date

from django.db.models import Max, Min

from apps.chats.locking import LockedChat, raise_epoch
from apps.chats.models import Chat
from apps.memory.batches import Batch, unread_batch
from apps.memory.models import Draft, Revision, Source, Version
from apps.memory.parts import parts_of
from apps.memory.replay.manual_changes import PreservedValues
from apps.memory.sheet import CAP, Changes, Fact, Layout, Sheet, Slot, size_on
from apps.memory.store import Reading, progress_of, read_memory, write_changes


def batch_to_fill(draft: Draft, layout: Layout, preserved: PreservedValues) -> Batch | None:
    """Lasting fields need no day of their own, so their batches span days, which takes far fewer calls.

    A batch ends before the first source of a present value, so that the model sees that message as the newer one.
    """
    end = _end_of_the_past(draft.chat)
    sources = Source.objects.filter(entry__chat=draft.chat, entry__field__in=[column.id for column in layout.columns])
    firsts = sources.values("entry__field").annotate(first=Min("message__seq")).values_list("first", flat=True)
    stops = [end, *preserved.as_of.values(), *(first - 1 for first in firsts)]
    batch = unread_batch(draft.chat, draft, stops, by_day=layout.has_days)
    return batch if batch and batch.messages[0].seq <= end else None


def _end_of_the_past(chat: Chat) -> int:
    """Later messages are left to the live update, which has still to read them, and may fire alerts on them.

    Imported messages and those from the Free plan are read now, since no update comes until the person writes again.
    """
    backlog = 0 if chat.free_from is None else chat.last_seq if chat.free_to is None else chat.free_to
    return max(progress_of(chat).cursor, backlog)


def apply_fill(chat: LockedChat, draft: Draft, sheet: Sheet) -> None:
    """Adds the draft's values to the chat's memory as one version, and notes the outcome on the draft."""
    memory, emptied, version = progress_of(chat), _emptied_at(chat, sheet), None
    found = {slot: fact for slot, fact in sheet.items() if min(fact.sources, default=0) > emptied.get(slot, 0)}
    for part in parts_of(chat) if found else ():
        reading = read_memory(chat, also=part.days)
        wanted = {slot: fact for slot, fact in part.among(found).items() if _adds_to(reading, slot, fact)}
        changes = _fitting(reading, wanted)
        if len(changes) < len(wanted):
            draft.status, draft.cause = Draft.Status.FAILED, "no_room"
        if changes:
            memory.edited_seq = max(memory.edited_seq, draft.cursor)
            author = Version.Author.FILL
            version = write_changes(chat, memory, reading, changes, author, version=version, seq=draft.cursor)
    if version:
        draft.filled = True
        raise_epoch(chat)


def _emptied_at(chat: Chat, sheet: Sheet) -> dict[Slot, int]:
    """The seq at which a person last took each slot's value back. Members' deletions are among the preserved values."""
    removals = Revision.objects.filter(
        version__chat=chat,
        version__author__in=[Version.Author.MODEL, Version.Author.ERASURE],
        field__in={slot.field for slot in sheet},
        value="",
    )
    latest = removals.values_list("field", "subject", "day").annotate(seq=Max("version__seq"))
    return {Slot(field, "", subject, day): seq for field, subject, day, seq in latest}


def _adds_to(reading: Reading, slot: Slot, fact: Fact) -> bool:
    """A present value gives way only to one that rests on all its messages and more, as a whole day's total does."""
    if (present := reading.sheet.get(slot)) is None:
        return True
    entry = reading.entries[slot]
    is_a_members = entry.pinned or not present.sources
    return not is_a_members and fact.value != present.value and fact.sources > present.sources


def _fitting(reading: Reading, wanted: Sheet) -> Changes:
    """The values that fit the cap. Compacting would make room for the rest only by changing other fields."""
    layout = replace(reading, sheet=reading.sheet | wanted).with_names().layout
    days = defaultdict[date | None, Sheet](dict)
    for slot, fact in reading.sheet.items():
        days[slot.day][slot] = fact
    changes: Changes = {}
    for slot in sorted(wanted, key=lambda slot: slot.day is not None):
        day, fact = slot.day or reading.day, wanted[slot]
        if size_on(day, days[None] | days[day] | {slot: fact}, layout) <= CAP:
            days[slot.day][slot] = changes[slot] = fact
    return changes
