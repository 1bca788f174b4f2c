"""The values that a replay must preserve, because it cannot work them out from the chat's messages."""

from dataclasses import dataclass, field
from datetime import datetime

from apps.chats.models import Chat, Message
from apps.core.words import mostly_within, stems
from apps.memory.history import dated_facts, with_live_sources
from apps.memory.models import Entry, Revision, Version
from apps.memory.sheet import Changes, Fact, Layout, Sheet, Slot
from apps.memory.store import read_memory


@dataclass(frozen=True)
class PreservedValues:
    sheet: Sheet
    as_of: dict[Slot, int]  # Only messages after this seq may change the slot.
    pinned: dict[Slot, Entry]
    refused: list[Fact] = field(default_factory=list)  # Notes that a member deleted or rolled back.

    def without_refused(self, changes: Changes) -> Changes:
        """Drops the notes that a member removed, matching by words and sources since the model may change a label."""
        return {slot: fact for slot, fact in changes.items() if slot.field or not (fact and self._is_refused(fact))}

    def _is_refused(self, fact: Fact) -> bool:
        alike = (one for one in self.refused if fact.sources and fact.sources <= one.sources)
        return any(mostly_within(stems(fact.value), stems(one.value)) for one in alike)


@dataclass(frozen=True)
class _ManualEdit:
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

    manual_edits = sorted(_manual_edits(chat), key=lambda edit: edit.revision.id)
    for revision, fact in dated_facts(chat, [edit.revision for edit in manual_edits]):
        slot = fitted(revision.slot, fact, revision.version.created_at)
        sheet[slot], as_of[slot] = fact, revision.version.seq
    sheet = with_live_sources(chat, {slot: fact for slot, fact in sheet.items() if fact.value})

    withheld = set(Message.objects.filter(chat=chat, withheld=True).values_list("seq", flat=True))
    current = read_memory(chat, every_day=True)
    pinned: dict[Slot, Entry] = {}
    for stored, fact in current.sheet.items():
        entry = current.entries[stored]
        if entry.pinned or fact.sources & withheld or not fact.sources:
            slot = fitted(stored, fact, entry.updated_at)
            sheet[slot], as_of[slot] = fact, max([as_of.get(slot, 0), *fact.sources])
            pinned |= {slot: entry} if entry.pinned else {}
    gone = (edit.instead_of for edit in manual_edits if not (edit.revision.value or edit.revision.field_id))
    return PreservedValues(sheet, as_of, pinned, [Fact(one.value, frozenset(one.source_seqs)) for one in gone if one])


def _manual_edits(chat: Chat) -> list[_ManualEdit]:
    revisions = Revision.objects.filter(version__chat=chat)
    if not revisions.filter(version__author=Version.Author.MEMBER).exists():
        return []
    histories: dict[Slot, list[Revision]] = {}
    for revision in revisions.select_related("version").order_by("id"):
        histories.setdefault(revision.slot, []).append(revision)
    return [edit for history in histories.values() if (edit := _last_manual_edit(history))]


def _last_manual_edit(history: list[Revision]) -> _ManualEdit | None:
    """Finds a member's last edit of a slot, looking past any rollback that undid only rebuilds or other edits.

    Otherwise an owner who rolled a poor rebuild back could never rebuild with a better prompt.
    """
    index = max((n for n, one in enumerate(history) if one.version.author == Version.Author.MEMBER), default=None)
    if index is None:
        return None
    revision, before = history[index], history[:index]
    if (restores := revision.version.restores) is not None:
        undone = (one for one in before if one.version.number > restores)
        if not any(one.version.author == Version.Author.MODEL for one in undone):
            return _last_manual_edit([one for one in before if one.version.number <= restores])
    return _ManualEdit(revision, before[-1] if before else None)
