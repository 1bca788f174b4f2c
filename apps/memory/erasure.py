"""Removing things from memory, its versions and the summaries."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from django.db.models import Q

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.core.paging import each, pages
from apps.core.words import mostly_within, stems
from apps.memory.fields import labels_of
from apps.memory.models import Entry, Memory, Overview, Revision, Summary, Version
from apps.memory.sheet import Changes, Fact, Slot
from apps.memory.store import Reading, progress_of, read_memory, write_changes
from apps.memory.summaries import summaries_in_use
from apps.privacy.keywords import Keywords, pieces_of, without
from apps.privacy.reach import Reach, Seqs
from apps.privacy.requests import Erasure, Target

CHANGES_AT_ONCE = 1000


@dataclass
class Removed:
    """The values that were removed from memory and its versions, and the seqs of their sources."""

    chat: Chat
    values: set[str] = field(default_factory=set)
    sources: Seqs = field(default_factory=Seqs)

    def add(self, value: str, left: str, sources: Collection[int]) -> set[int]:
        """Records the removed part of `value`. If a part is left, returns the sources that state the removed one."""
        self.values.add(gone := without(value, pieces_of(left)))
        keywords = Keywords.of(pieces_of(gone))
        matching = {one.seq for one in _sources(self.chat, sources if left else ()) if keywords.echoed_in(one.content)}
        self.sources.update(matching or sources)
        return matching


def forget_facts(chat: LockedChat, target: Target, reach: Reach) -> Removed:
    reading, labels, removed = read_memory(chat, every_day=True), labels_of(chat.bot), Removed(chat)
    changes: Changes = {}
    for slot, fact in reading.sheet.items():
        left = _remaining_value(target, slot, labels.get(slot.field, fact.label), fact.value)
        if left != fact.value and reach.covers(slot.subject, fact.sources):
            matching = removed.add(fact.value, left, fact.sources)
            changes[slot] = replace(fact, value=left, sources=fact.sources - matching or fact.sources) if left else None
    _write(chat, reading, changes)

    for revision in _revisions(chat):
        slot, value = revision.slot, revision.value
        if slot not in changes and not reach.covers(slot.subject, revision.source_seqs):
            continue
        left = _remaining_value(target, slot, labels.get(slot.field, revision.label), value)
        if left != value:
            removed.add(value, left, revision.source_seqs)
        if slot in changes:  # Keywords can miss an older wording, so a revision keeps only pieces that remain.
            left = without(left, set(pieces_of(left)) - set(pieces_of((changes[slot] or Fact("")).value)))
        if not slot.field and not left and (slot in changes or target.asked.stated_in(slot.note)):
            revision.delete()  # A note's label can be the fact itself.
        elif left != value:
            Revision.objects.filter(id=revision.id).update(value=left)
    _drop_past_copies(chat, Keywords.from_values(removed.values), lambda r: reach.covers(r.subject_id, r.source_seqs))
    return removed


def _remaining_value(target: Target, slot: Slot, label: str, value: str) -> str:
    """Only the user's own words and the picked candidates remove anything from an entry."""
    if (slot.field, slot.note) in target.facts or (not slot.field and target.asked.stated_in(label)):
        return ""
    named = [piece for piece in pieces_of(value) if (slot, piece) in target.picked]
    return without(value, named + target.asked.pieces_in(label, value))


def _write(chat: LockedChat, reading: Reading, changes: Changes) -> None:
    """Writes one version. Years of a diary may go at once, so entries are deleted in bulk."""
    memory, version, slots = progress_of(chat), None, iter(changes)
    while some := {slot: changes[slot] for slot in itertools.islice(slots, CHANGES_AT_ONCE)}:
        purge(Entry.objects.filter(id__in=[reading.entries.pop(slot).id for slot in some if some[slot] is None]))
        version = write_changes(chat, memory, reading, some, Version.Author.ERASURE, version=version)


def _revisions(chat: Chat) -> Iterator[Revision]:
    return each(Revision.objects.filter(version__chat=chat), "id")


def _sources(chat: Chat, seqs: Iterable[int]) -> Iterator[Message]:
    for messages in Seqs(seqs).batches(chat):
        yield from each(messages.only("seq", "text", "description", "forwarded_from", "expired"), "seq")


def _drop_past_copies(chat: Chat, keywords: Keywords, within_reach: Callable[[Revision], bool]) -> None:
    """Removes copies of the values from revisions under other labels, which a rollback would otherwise restore."""
    if not keywords.sets:
        return
    current = read_memory(chat, every_day=True).sheet
    for revision in filter(within_reach, _revisions(chat)):
        still_there = pieces_of(current.get(revision.slot, Fact("")).value)
        if copies := set(keywords.pieces_in("", revision.value)) - set(still_there):
            Revision.objects.filter(id=revision.id).update(value=without(revision.value, copies))


def forget_in_summary(chat: LockedChat, is_gone: Callable[[str], bool]) -> bool:
    """Earlier summaries are dropped whole: nothing reads them, and they may word the fact differently."""
    in_use, found = summaries_in_use(chat), False
    Summary.objects.filter(chat=chat).exclude(id__in=[summary.id for summary in in_use]).delete()
    for summary in in_use:
        before = summary.known, summary.discussing
        summary.known, summary.discussing = ([line for line in lines if not is_gone(line)] for lines in before)
        summary.save()
        found |= (summary.known, summary.discussing) != before
    return found


def erase_memory(chat: LockedChat) -> None:
    """Versions go on counting, so that an edit which began before the erasure is seen to be out of date."""
    memory = progress_of(chat)
    for model in (Entry, Version, Summary, Memory, Overview):
        purge(model.objects.filter(chat=chat))
    if memory.version:
        place = {"workspace": chat.workspace, "chat": chat}
        Memory.objects.create(**place, version=memory.version + 1)
        Version.objects.create(**place, number=memory.version + 1, author=Version.Author.ERASURE, seq=chat.last_seq)


def erase_sources(chat: LockedChat, reach: Reach) -> Keywords:
    """Removes what is about one member of a group or came from the messages in `reach`, and returns its keywords."""
    reading = read_memory(chat, every_day=True)
    changes: Changes = {}
    erased: list[str] = []
    told = Keywords.from_values(
        {one.value for one in _revisions(chat) if reach.covers(one.subject_id, one.source_seqs)}
    )
    for slot, fact in reading.sheet.items():
        others = frozenset(seq for seq in fact.sources if seq not in reach.seqs)
        if reach.covers(slot.subject, fact.sources):
            unwanted = pieces_of(fact.value)
        elif not (fact.sources or slot.subject) and (retold := told.pieces_in("", fact.value)):
            unwanted = retold  # An entry that a member retyped has no sources, so it is matched by its words.
        elif others != fact.sources:  # Others contributed too, and what their messages support stays.
            support = _words_given_by(chat, slot, others, reach)
            matching = (piece for piece in pieces_of(fact.value) if Keywords.of([piece]).sets)  # Bare counts stay.
            unwanted = [piece for piece in matching if not mostly_within(stems(piece), support)]
        else:
            continue
        left = without(fact.value, unwanted)
        changes[slot] = replace(fact, value=left, sources=others) if left else None
        erased.append(", ".join(unwanted))
    _write(chat, reading, changes)
    revisions = Revision.objects.filter(version__chat=chat)
    purge(revisions.filter(Q(subject=reach.person) | Q(value="", field=None, version__author=Version.Author.ERASURE)))
    for page in pages(revisions.only("source_seqs"), "id"):
        purge(Revision.objects.filter(id__in=[one.id for one in page if not reach.seqs.isdisjoint(one.source_seqs)]))
    _drop_past_copies(chat, told, lambda revision: not (revision.source_seqs or revision.subject_id))
    return Keywords.from_values(erased)


def erase_retold(chat: LockedChat, erasure: Erasure) -> None:
    """Removes the pieces that cite other messages, but that the model took from the erased ones or from a retelling."""

    def remaining(slot: Slot, value: str, sources: Collection[int]) -> str:
        if slot.day and slot.subject:  # Two members' days often read alike, and a total is in nobody's message.
            return value
        return without(value, (one for one in pieces_of(value) if erasure.retold_in(one, max(sources, default=0))))

    reading = read_memory(chat, every_day=True)
    changes: Changes = {}
    for slot, fact in reading.sheet.items():
        if (left := remaining(slot, fact.value, fact.sources)) != fact.value:
            changes[slot] = replace(fact, value=left) if left else None
    _write(chat, reading, changes)
    for revision in _revisions(chat):
        if (left := remaining(revision.slot, revision.value, revision.source_seqs)) != revision.value:
            Revision.objects.filter(id=revision.id).update(value=left)


def _words_given_by(chat: Chat, slot: Slot, seqs: Collection[int], reach: Reach) -> frozenset[str]:
    words, expired = set[str](), set[int]()
    for message in _sources(chat, seqs):
        words |= stems(message.content)
        expired |= {message.seq} if message.expired else set()
    if expired:
        words |= _words_added_by(expired, (one for one in _revisions(chat) if one.slot == slot), reach)
    return frozenset(words)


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
        if not reach.seqs.isdisjoint(sources - cited) or (before - words) & theirs:
            theirs |= words - before
        elif (sources - cited) & expired:
            added |= words - before
        before, cited = words, sources
    return added
