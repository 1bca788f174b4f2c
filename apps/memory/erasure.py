"""Removing things from memory, its versions and the summaries. Call everything here with the chat locked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Q

from apps.chats.models import Chat, Person
from apps.core.words import mostly_within, stems
from apps.memory.clues import Clues, pieces_of, without
from apps.memory.fields import labels_of
from apps.memory.models import Correction, Entry, Memory, Revision, Summary, Version
from apps.memory.sheet import Changes, Fact, Slot
from apps.memory.store import progress_of, read_memory, write_changes
from apps.memory.summaries import summary_of


@dataclass(frozen=True)
class Reach:
    """Whose data a request may touch: the whole chat's, or only that of one member of a group."""

    person: Person | None = None
    seqs: frozenset[int] = frozenset()  # That person's messages.

    def covers(self, slot: Slot, sources: Collection[int]) -> bool:
        if self.person is None:
            return True
        return slot.subject == self.person.id or (not slot.subject and bool(sources) and self.seqs.issuperset(sources))

    def covers_message(self, seq: int) -> bool:
        return self.person is None or seq in self.seqs


@dataclass(frozen=True)
class Target:
    """What is to be forgotten."""

    clues: Clues
    labels: frozenset[tuple[UUID | None, str]] = frozenset()  # Whole fields and notes, as (field, note).
    pieces: frozenset[tuple[Slot, str]] = frozenset()
    summary_lines: frozenset[str] = frozenset()
    seqs: frozenset[int] = frozenset()
    checked_by_model: bool = False

    def left_of(self, slot: Slot, label: str, value: str) -> str:
        if (slot.field, slot.note) in self.labels or (not slot.field and self.clues.stated_in(label)):
            return ""
        named = [piece for piece in pieces_of(value) if (slot, piece) in self.pieces]
        return without(value, named + self.clues.pieces_in(label, value))


def forget_facts(chat: Chat, target: Target, reach: Reach, texts: Mapping[int, str]) -> tuple[bool, set[int]]:
    """Returns whether anything was found, and the seqs of its sources. `texts` holds the users' messages by seq."""
    reading, labels = read_memory(chat, every_day=True), labels_of(chat.bot)
    changes: Changes = {}
    sources: set[int] = set()
    for slot, fact in reading.sheet.items():
        left = target.left_of(slot, labels.get(slot.field, fact.label), fact.value)
        if left == fact.value or not reach.covers(slot, fact.sources):
            continue
        telling = {seq for seq in fact.sources if target.clues.echoed_in(texts.get(seq, ""))}
        sources |= telling if telling and left else fact.sources
        changes[slot] = replace(fact, value=left, sources=fact.sources - telling or fact.sources) if left else None
    if changes:
        write_changes(chat, progress_of(chat), reading, changes, Version.Author.ERASURE)
    in_versions = _scrub_versions(chat, target, reach, changes, labels)
    for correction in Correction.objects.filter(chat=chat).select_related("message"):
        if target.clues.stated_in(correction.old_text) and reach.covers_message(correction.message.seq):
            Correction.objects.filter(id=correction.id).update(old_text="")
    return bool(changes) or in_versions, sources


def _scrub_versions(
    chat: Chat, target: Target, reach: Reach, changes: Changes, labels: Mapping[UUID | None, str]
) -> bool:
    found = False
    for revision in Revision.objects.filter(version__chat=chat):
        slot = revision.slot
        if slot in changes:
            # An earlier wording of the fact would escape the clues, so only what survives today may stay.
            surviving = pieces_of((changes[slot] or Fact("")).value)
            left = without(revision.value, set(pieces_of(revision.value)) - set(surviving))
        elif reach.covers(slot, revision.source_seqs):
            left = target.left_of(slot, labels.get(slot.field, revision.label), revision.value)
        else:
            continue
        found = found or left != revision.value
        if not slot.field and not left and (slot in changes or target.clues.stated_in(slot.note)):
            revision.delete()  # A note's label can be the fact itself.
        elif left != revision.value:
            Revision.objects.filter(id=revision.id).update(value=left)
    return found


def forget_in_summary(chat: Chat, target: Target) -> bool:
    """Earlier summaries are dropped whole: nothing reads them, and they may word the fact differently."""
    summary = summary_of(chat)
    Summary.objects.filter(chat=chat).exclude(id__in=[summary.id] if summary else []).delete()
    if summary is None:
        return False
    before = len(summary.known) + len(summary.discussing)
    summary.known, summary.discussing = (
        [line for line in lines if line not in target.summary_lines and not target.clues.stated_in(line)]
        for lines in (summary.known, summary.discussing)
    )
    summary.save()
    return len(summary.known) + len(summary.discussing) < before


def erase_memory(chat: Chat) -> None:
    for model in (Entry, Version, Summary, Memory):
        model.objects.filter(chat=chat).delete()


def erase_person(chat: Chat, reach: Reach, texts: Mapping[int, str]) -> Clues:
    """Remove what is about one member of a group or rests on their messages, and return clues to it."""
    reading = read_memory(chat, every_day=True)
    changes: Changes = {}
    erased: list[str] = []
    for slot, fact in reading.sheet.items():
        if reach.covers(slot, fact.sources):
            unwanted = pieces_of(fact.value)
        elif fact.sources & reach.seqs:  # Others contributed too, and what their messages support stays.
            support = stems(" ".join(texts.get(seq, "") for seq in fact.sources - reach.seqs))
            unwanted = [piece for piece in pieces_of(fact.value) if not mostly_within(stems(piece), support)]
        else:
            continue
        left = without(fact.value, unwanted)
        changes[slot] = replace(fact, value=left, sources=fact.sources - reach.seqs) if left else None
        erased += unwanted
    if changes:
        write_changes(chat, progress_of(chat), reading, changes, Version.Author.ERASURE)
    emptied_notes = Q(value="", field=None, version__author=Version.Author.ERASURE)
    theirs = Q(subject=reach.person) | Q(source_seqs__overlap=list(reach.seqs))
    Revision.objects.filter(theirs | emptied_notes, version__chat=chat).delete()
    return Clues.of(erased)
