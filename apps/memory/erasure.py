"""Removing things from memory, its versions and the summaries."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from uuid import UUID

from django.db.models import Q

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.words import mostly_within, stems
from apps.memory.fields import labels_of
from apps.memory.keywords import Keywords, pieces_of, without
from apps.memory.models import Correction, Entry, Memory, Overview, Revision, Summary, Version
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

    asked: Keywords  # The user's own words. Only these, `labels` and `pieces` remove anything from an entry.
    extra_keywords: Keywords = field(default_factory=Keywords)  # More words that identify the fact in the dialog.
    labels: frozenset[tuple[UUID | None, str]] = frozenset()  # Whole fields and notes, as (field, note).
    pieces: frozenset[tuple[Slot, str]] = frozenset()
    summary_lines: frozenset[str] = frozenset()
    seqs: frozenset[int] = frozenset()
    rows: frozenset[UUID] = frozenset()  # Rules and traits.
    checked_by_model: bool = False

    def remaining_value(self, slot: Slot, label: str, value: str) -> str:
        if (slot.field, slot.note) in self.labels or (not slot.field and self.asked.stated_in(label)):
            return ""
        named = [piece for piece in pieces_of(value) if (slot, piece) in self.pieces]
        return without(value, named + self.asked.pieces_in(label, value))


@dataclass
class Removed:
    """The values that were removed from memory and its versions, and the seqs of their sources."""

    values: list[str] = field(default_factory=list)
    sources: set[int] = field(default_factory=set)

    def add(self, value: str, left: str, sources: Collection[int], texts: Mapping[int, str]) -> set[int]:
        """Records the removed part of `value`, and returns the seqs of the sources whose text states that part."""
        self.values.append(gone := without(value, pieces_of(left)))
        keywords = Keywords.of(pieces_of(gone))
        matching = {seq for seq in sources if keywords.echoed_in(texts.get(seq, ""))}
        self.sources.update(matching if matching and left else sources)
        return matching


def forget_facts(chat: LockedChat, target: Target, reach: Reach, texts: Mapping[int, str]) -> Removed:
    """`texts` holds the users' messages by seq."""
    reading, labels, removed = read_memory(chat, every_day=True), labels_of(chat.bot), Removed()
    changes: Changes = {}
    for slot, fact in reading.sheet.items():
        left = target.remaining_value(slot, labels.get(slot.field, fact.label), fact.value)
        if left != fact.value and reach.covers(slot, fact.sources):
            matching = removed.add(fact.value, left, fact.sources, texts)
            changes[slot] = replace(fact, value=left, sources=fact.sources - matching or fact.sources) if left else None
    if changes:
        write_changes(chat, progress_of(chat), reading, changes, Version.Author.ERASURE)

    for revision in Revision.objects.filter(version__chat=chat):
        slot, value = revision.slot, revision.value
        if slot not in changes and not reach.covers(slot, revision.source_seqs):
            continue
        left = target.remaining_value(slot, labels.get(slot.field, revision.label), value)
        if left != value:
            removed.add(value, left, revision.source_seqs, texts)
        if slot in changes:  # Keywords can miss an older wording, so a revision keeps only pieces that remain.
            left = without(left, set(pieces_of(left)) - set(pieces_of((changes[slot] or Fact("")).value)))
        if not slot.field and not left and (slot in changes or target.asked.stated_in(slot.note)):
            revision.delete()  # A note's label can be the fact itself.
        elif left != value:
            Revision.objects.filter(id=revision.id).update(value=left)
    _drop_past_copies(chat, Keywords.from_values(removed.values), lambda r: reach.covers(r.slot, r.source_seqs))
    return removed


def _drop_past_copies(chat: Chat, keywords: Keywords, within_reach: Callable[[Revision], bool]) -> None:
    """Removes copies of the values from revisions under other labels, which a rollback would otherwise restore."""
    current = read_memory(chat, every_day=True).sheet
    for revision in filter(within_reach, Revision.objects.filter(version__chat=chat).exclude(value="")):
        still_there = pieces_of(current.get(revision.slot, Fact("")).value)
        if copies := set(keywords.pieces_in("", revision.value)) - set(still_there):
            Revision.objects.filter(id=revision.id).update(value=without(revision.value, copies))


def forget_in_corrections(chat: LockedChat, keywords: Keywords, reach: Reach) -> None:
    for correction in Correction.objects.filter(chat=chat).select_related("message"):
        if keywords.stated_in(correction.old_text) and reach.covers_message(correction.message.seq):
            Correction.objects.filter(id=correction.id).update(old_text="")


def forget_in_summary(chat: LockedChat, picked: Collection[str], keywords: Keywords) -> bool:
    """Earlier summaries are dropped whole: nothing reads them, and they may word the fact differently."""
    summary = summary_of(chat)
    Summary.objects.filter(chat=chat).exclude(id__in=[summary.id] if summary else []).delete()
    if summary is None:
        return False
    before = len(summary.known) + len(summary.discussing)
    summary.known, summary.discussing = (
        [line for line in lines if line not in picked and not keywords.stated_in(line)]
        for lines in (summary.known, summary.discussing)
    )
    summary.save()
    return len(summary.known) + len(summary.discussing) < before


def erase_memory(chat: LockedChat) -> None:
    """Versions go on counting, so that an edit which began before the erasure is seen to be out of date."""
    memory = progress_of(chat)
    for model in (Entry, Version, Summary, Memory, Overview):
        model.objects.filter(chat=chat).delete()
    if memory.version:
        place = {"workspace": chat.workspace, "chat": chat}
        Memory.objects.create(**place, version=memory.version + 1)
        Version.objects.create(**place, number=memory.version + 1, author=Version.Author.ERASURE, seq=chat.last_seq)


def erase_person(chat: LockedChat, reach: Reach, texts: Mapping[int, str]) -> Keywords:
    """Removes what is about one member of a group or came from their messages, and returns its keywords."""
    reading = read_memory(chat, every_day=True)
    changes: Changes = {}
    erased: list[str] = []
    past = Revision.objects.filter(version__chat=chat).order_by("version__number")
    told = Keywords.from_values(
        [revision.value for revision in past if reach.covers(revision.slot, revision.source_seqs)]
    )
    for slot, fact in reading.sheet.items():
        if reach.covers(slot, fact.sources):
            unwanted = pieces_of(fact.value)
        elif not (fact.sources or slot.subject) and (retold := told.pieces_in("", fact.value)):
            unwanted = retold  # An entry that a member retyped has no sources, so it is matched by its words.
        elif fact.sources & reach.seqs:  # Others contributed too, and what their messages support stays.
            others = Message.objects.filter(chat=chat, seq__in=fact.sources - reach.seqs)
            support = stems(" ".join(texts.get(seq, "") for seq in fact.sources - reach.seqs))
            if expired := set(others.filter(expired=True).values_list("seq", flat=True)):
                support |= _words_added_by(expired, (one for one in past if one.slot == slot), reach)
            matching = (piece for piece in pieces_of(fact.value) if Keywords.of([piece]).sets)  # Bare counts stay.
            unwanted = [piece for piece in matching if not mostly_within(stems(piece), support)]
        else:
            continue
        left = without(fact.value, unwanted)
        changes[slot] = replace(fact, value=left, sources=fact.sources - reach.seqs) if left else None
        erased.append(", ".join(unwanted))
    if changes:
        write_changes(chat, progress_of(chat), reading, changes, Version.Author.ERASURE)
    emptied_notes = Q(value="", field=None, version__author=Version.Author.ERASURE)
    theirs = Q(subject=reach.person) | Q(source_seqs__overlap=list(reach.seqs))
    Revision.objects.filter(theirs | emptied_notes, version__chat=chat).delete()
    _drop_past_copies(chat, told, lambda revision: not (revision.source_seqs or revision.subject_id))
    return Keywords.from_values(erased)


def _words_added_by(expired: set[int], history: Iterable[Revision], reach: Reach) -> set[str]:
    """The words that expired messages added to a slot, worked out from its revisions because their texts are gone.

    Words are left out if they also came with a message of the erased person, or replaced words that did.
    """
    added: set[str] = set()
    theirs: set[str] = set()
    before: frozenset[str] = frozenset()
    cited: set[int] = set()
    for revision in history:
        words, sources = stems(revision.value), set(revision.source_seqs)
        if (sources - cited) & reach.seqs or (before - words) & theirs:
            theirs |= words - before
        elif (sources - cited) & expired:
            added |= words - before
        before, cited = words, sources
    return added
