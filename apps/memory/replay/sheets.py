"""A draft's sheet: how it is stored, and what it starts with."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from uuid import UUID

from apps.chats.models import Chat, Message
from apps.memory.models import Entry, Revision, Version
from apps.memory.sheet import Fact, Layout, Sheet, Slot
from apps.memory.store import read_memory


@dataclass(frozen=True)
class Given:
    """What the history cannot tell, and a replay therefore takes as it is."""

    sheet: Sheet
    as_of: dict[Slot, int]  # Only messages after this seq may change the slot.
    pinned: dict[Slot, Entry]


def given_in(chat: Chat, layout: Layout) -> Given:
    """Members' edits and deletions, pinned entries, and values whose messages no model may read again."""
    sheet: Sheet = {}
    as_of: dict[Slot, int] = {}

    def fitted(slot: Slot, written: datetime) -> Slot:
        return layout.fitted(slot, written.astimezone(chat.bot.zone).date())

    by_members = Revision.objects.filter(version__chat=chat, version__author=Version.Author.MEMBER)
    for revision in by_members.select_related("version").order_by("id"):
        slot = fitted(revision.slot, revision.version.created_at)
        sheet.pop(slot, None)
        as_of.pop(slot, None)
        if revision.value and not revision.source_seqs:
            sheet[slot], as_of[slot] = Fact(revision.value, label=revision.label), revision.version.seq
        elif revision.version.restores is None:  # A rollback is no verdict on the messages; a deletion is.
            as_of[slot] = revision.version.seq

    withheld = set(Message.objects.filter(chat=chat, withheld=True).values_list("seq", flat=True))
    current = read_memory(chat, every_day=True)
    pinned: dict[Slot, Entry] = {}
    for stored, fact in current.sheet.items():
        entry = current.entries[stored]
        if entry.pinned or fact.sources & withheld or not fact.sources:
            slot = fitted(stored, entry.updated_at)
            sheet[slot], as_of[slot] = fact, max([as_of.get(slot, 0), *fact.sources])
            pinned |= {slot: entry} if entry.pinned else {}
    return Given(sheet, as_of, pinned)


def dump_sheet(sheet: Sheet) -> list[list[Any]]:
    return [
        [*(part and str(part) for part in vars(slot).values()), fact.value, sorted(fact.sources), fact.label]
        for slot, fact in sheet.items()
    ]


def load_sheet(rows: list[list[Any]]) -> Sheet:
    return {
        Slot(field and UUID(field), note, subject and UUID(subject), day and date.fromisoformat(day)): Fact(
            value, frozenset(sources), label
        )
        for field, note, subject, day, value, sources, label in rows
    }
