"""The values that a replay must preserve, because it cannot work them out from the chat's messages."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q

from apps.chats.models import Chat
from apps.core.paging import pages
from apps.core.words import mostly_within, stems
from apps.memory.history import dated_facts, with_live_sources
from apps.memory.models import Entry, Revision, Source, Version
from apps.memory.sheet import Changes, Fact, Layout, Sheet, Slot
from apps.memory.store import read_memory

AT_ONCE = 5000

_PLACE = ("field", "note", "subject", "day")


@dataclass(frozen=True)
class PreservedValues:
    sheet: Sheet
    as_of: dict[Slot, int]  # Only messages after this seq may change the slot.
    pinned: dict[Slot, Entry]
    refused: list[Fact] = field(default_factory=list)  # Notes that a member deleted or rolled back.

    def without_refused(self, changes: Changes) -> Changes:
        """Drops the notes that a member removed, matching by words and sources since the model may change a label."""
        return {slot: fact for slot, fact in changes.items() if slot.field or not (fact and self._is_refused(fact))}

    def within(self, layout: Layout) -> "PreservedValues":
        def placed(values: dict[Slot, Any]) -> dict[Slot, Any]:
            return {slot: value for slot, value in values.items() if layout.has_place_for(slot)}

        return PreservedValues(placed(self.sheet), placed(self.as_of), placed(self.pinned), self.refused)

    def _is_refused(self, fact: Fact) -> bool:
        alike = (one for one in self.refused if fact.sources and fact.sources <= one.sources)
        return any(mostly_within(stems(fact.value), stems(one.value)) for one in alike)


@dataclass(frozen=True)
class ManualEdit:
    """A member's edit of a slot, which overrides the messages up to `seq`."""

    revision: Revision
    instead_of: Revision | None

    @property
    def seq(self) -> int:
        return self.revision.version.seq


def preserved_values_of(chat: Chat, layout: Layout) -> PreservedValues:
    """Collects members' edits, deletions and rollbacks, pinned entries, and values with withheld or no sources."""
    sheet: Sheet = {}
    as_of: dict[Slot, int] = {}

    def fitted(slot: Slot, fact: Fact, written: datetime) -> Slot:
        return layout.fitted(slot, fact.said or written.astimezone(chat.zone).date())

    manual_edits = sorted(manual_edits_of(chat), key=lambda edit: edit.revision.id)
    for revision, fact in dated_facts(chat, [edit.revision for edit in manual_edits]):
        slot = fitted(revision.slot, fact, revision.version.created_at)
        sheet[slot], as_of[slot] = fact, revision.version.seq
    sheet = with_live_sources(chat, {slot: fact for slot, fact in sheet.items() if fact.value})

    sources = Source.objects.filter(entry=OuterRef("id"))
    lasting = Q(pinned=True) | ~Exists(sources) | Exists(sources.filter(message__withheld=True))
    kept = dict(Entry.objects.filter(lasting, chat=chat).values_list("id", "day"))
    current = read_memory(chat, also=set(kept.values()))
    pinned: dict[Slot, Entry] = {}
    for stored, fact in current.sheet.items():
        entry = current.entries[stored]
        if entry.id in kept:
            slot = fitted(stored, fact, entry.updated_at)
            sheet[slot], as_of[slot] = fact, max([as_of.get(slot, 0), *fact.sources])
            pinned |= {slot: entry} if entry.pinned else {}
    gone = (edit.instead_of for edit in manual_edits if not (edit.revision.value or edit.revision.field_id))
    return PreservedValues(sheet, as_of, pinned, [Fact(one.value, frozenset(one.source_seqs)) for one in gone if one])


def manual_edits_of(chat: Chat) -> list[ManualEdit]:
    revisions = Revision.objects.filter(version__chat=chat)
    by_hand = revisions.filter(version__author=Version.Author.MEMBER)
    histories: dict[Slot, list[Any]] = {Slot(*place): [] for place in by_hand.values_list(*_PLACE).distinct()}
    if not histories:
        return []
    nearby = revisions.filter(Q(day=None) | Q(day__in=by_hand.values("day")))
    outlines = nearby.annotate(
        author=F("version__author"), number=F("version__number"), restores=F("version__restores")
    )
    for page in pages(
        outlines.values_list("id", "author", "number", "restores", *_PLACE, named=True), "id", size=AT_ONCE
    ):
        for one in page:
            histories.get(Slot(one.field, one.note, one.subject, one.day), []).append(one)
    found = [edit for history in histories.values() if (edit := _last_manual_edit(history))]
    stored = Revision.objects.select_related("version").in_bulk([one for edit in found for one in edit if one])
    return [ManualEdit(stored[edit], stored.get(instead_of)) for edit, instead_of in found if edit in stored]


def _last_manual_edit(history: list[Any]) -> tuple[int, int] | None:
    """Finds a member's last edit of a slot, looking past any rollback that undid only replays or other edits.

    Otherwise an owner who rolled a poor rebuild back could never rebuild with a better prompt. Returns the
    ids of the edit's revision and of the one that it replaced, which is 0 if there was none.
    """
    index = max((n for n, one in enumerate(history) if one.author == Version.Author.MEMBER), default=None)
    if index is None:
        return None
    revision, before = history[index], history[:index]
    if (restores := revision.restores) is not None:
        undone = (one for one in before if one.number > restores)
        if not any(one.author == Version.Author.MODEL for one in undone):
            return _last_manual_edit([one for one in before if one.number <= restores])
    return revision.id, before[-1].id if before else 0
