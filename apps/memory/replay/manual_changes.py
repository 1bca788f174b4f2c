"""What a chat's history cannot tell, and a replay therefore takes as it is."""

from dataclasses import dataclass, field
from datetime import datetime

from apps.chats.models import Chat, Message
from apps.core.words import mostly_within, stems
from apps.memory.history import dated_facts, with_live_sources
from apps.memory.models import Entry, Revision, Version
from apps.memory.sheet import Changes, Fact, Layout, Sheet, Slot
from apps.memory.store import read_memory


@dataclass(frozen=True)
class Given:
    sheet: Sheet
    as_of: dict[Slot, int]  # Only messages after this seq may change the slot.
    pinned: dict[Slot, Entry]
    refused: list[Fact] = field(default_factory=list)  # Notes that a member deleted or rolled back.

    def without_refused(self, changes: Changes) -> Changes:
        """The model makes up a note's label, so a refused one can come back under another."""
        return {slot: fact for slot, fact in changes.items() if slot.field or not (fact and self._is_refused(fact))}

    def _is_refused(self, fact: Fact) -> bool:
        alike = (one for one in self.refused if fact.sources and fact.sources <= one.sources)
        return any(mostly_within(stems(fact.value), stems(one.value)) for one in alike)


@dataclass(frozen=True)
class _Verdict:
    """A member's word on what a slot held after the messages up to `seq`."""

    revision: Revision
    instead_of: Revision | None

    @property
    def seq(self) -> int:
        return self.revision.version.seq


def given_in(chat: Chat, layout: Layout) -> Given:
    """Members' edits, deletions and rollbacks, pinned entries, and values whose messages no model may read again."""
    sheet: Sheet = {}
    as_of: dict[Slot, int] = {}

    def fitted(slot: Slot, fact: Fact, written: datetime) -> Slot:
        return layout.fitted(slot, fact.said or written.astimezone(chat.zone).date())

    verdicts = sorted(_verdicts(chat), key=lambda verdict: verdict.revision.id)
    for revision, fact in dated_facts(chat, [verdict.revision for verdict in verdicts]):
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
    gone = (verdict.instead_of for verdict in verdicts if not (verdict.revision.value or verdict.revision.field_id))
    return Given(sheet, as_of, pinned, [Fact(one.value, frozenset(one.source_seqs)) for one in gone if one])


def _verdicts(chat: Chat) -> list[_Verdict]:
    revisions = Revision.objects.filter(version__chat=chat)
    if not revisions.filter(version__author=Version.Author.MEMBER).exists():
        return []
    histories: dict[Slot, list[Revision]] = {}
    for revision in revisions.select_related("version").order_by("id"):
        histories.setdefault(revision.slot, []).append(revision)
    return [verdict for history in histories.values() if (verdict := _verdict_in(history))]


def _verdict_in(history: list[Revision]) -> _Verdict | None:
    """A rollback that undoes only a rebuild or other edits says nothing of the messages: what held before holds again.

    Or an owner who rolled a poor rebuild back could never rebuild with a better prompt.
    """
    index = max((n for n, one in enumerate(history) if one.version.author == Version.Author.MEMBER), default=None)
    if index is None:
        return None
    revision, before = history[index], history[:index]
    if (restores := revision.version.restores) is not None:
        undone = (one for one in before if one.version.number > restores)
        if not any(one.version.author == Version.Author.MODEL for one in undone):
            return _verdict_in([one for one in before if one.version.number <= restores])
    return _Verdict(revision, before[-1] if before else None)
