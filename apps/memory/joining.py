"""Joining the memories of two chats of one person. Where they disagree, what was said later holds."""

import itertools
import re
from collections import defaultdict
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import translation
from django.utils.translation import gettext as _

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Person
from apps.core.jobs.enqueue import enqueue
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.backlog import skip_free_plan_backlog
from apps.memory.batches import readable
from apps.memory.models import Correction, Entry, Memory, Revision, Skip, Source, Summary, Trait, Version, last_sent
from apps.memory.overview import refresh_chat
from apps.memory.prompt import fold
from apps.memory.replay.manual_changes import manual_edits_of
from apps.memory.sheet import CAP, Fact, Sheet, Slot
from apps.memory.store import progress_of, read_memory, revision_of

_COUNT = re.compile(r"(\d{1,9})(\D*)")


def join_memory(home: LockedChat, other: LockedChat, *, thread: str, person: Person, shift: int) -> None:
    """`other`'s messages are in `home` already, with `shift` added to their seqs."""
    Summary.objects.filter(chat=other).update(chat=home, thread=thread, through_seq=F("through_seq") + shift)
    for model in (Correction, Skip):
        model.objects.filter(chat=other).update(chat=home)
    _join_traits(home, other, person)
    memory = progress_of(home)
    if cursor := progress_of(other).cursor:
        _jump(home, memory, over=shift, to=cursor + shift)
    _keep_deletions(home, other, memory, shift)
    if changed := _join_entries(home, other):
        _record(home, memory, changed)
    memory.save()
    enqueue(UPDATE_MEMORY, home.id, home.workspace_id)


def _jump(chat: Chat, memory: Memory, *, over: int, to: int) -> None:
    """Moves the cursor past what the other chat's memory has read. This chat's unread messages are read one by one."""
    skip_free_plan_backlog(chat, memory)
    unread = readable(chat).filter(seq__range=(memory.cursor + 1, over)).values_list("id", flat=True)
    ours = {"workspace_id": chat.workspace_id, "chat": chat, "retrying": True}
    Skip.objects.bulk_create((Skip(message_id=one, **ours) for one in unread), 1000, ignore_conflicts=True)
    memory.cursor, memory.batch_limit, memory.failures = to, None, 0


def _join_traits(home: Chat, other: Chat, person: Person) -> None:
    traits = Trait.objects.filter(chat__in=[home, other], replaced=False)
    latest = traits.order_by("key", "-said_at").distinct("key")
    traits.exclude(id__in=latest.values("id")).update(replaced=True)
    Trait.objects.filter(chat=other).update(chat=home, person=person)


def _keep_deletions(home: Chat, other: Chat, memory: Memory, shift: int) -> None:
    """`other`'s history goes with it, so what members deleted there is recorded here, or a rebuild would restore it.

    A value that `home` has in such a slot stays.
    """
    deletions = sorted((one for one in manual_edits_of(other) if not one.revision.value), key=lambda one: one.seq)
    ours = read_memory(home, also={one.revision.day for one in deletions}).sheet if deletions else {}
    for version, some in itertools.groupby(deletions, lambda one: one.revision.version):
        edits, when = list(some), {"seq": version.seq + shift, "created_at": version.created_at}
        # A rebuild knows a deleted note by its words and sources, since the model may label it anew.
        notes = (one.instead_of for one in edits if one.instead_of and not one.revision.field_id)
        former = {one.slot: Fact(one.value, frozenset(n + shift for n in one.source_seqs), one.label) for one in notes}
        if former := {slot: fact for slot, fact in former.items() if slot not in ours}:
            _add_version(home, memory, former, author=Version.Author.MERGE, **when)
        left = {one.revision.slot: ours.get(one.revision.slot, Fact("")) for one in edits}
        _add_version(home, memory, left, author=Version.Author.MEMBER, member_id=version.member_id, **when)


def _join_entries(home: Chat, other: Chat) -> set[Slot]:
    """Returns the slots that have changed."""
    entries = Entry.objects.select_related("field").annotate(last_sent=last_sent())
    ours, theirs = ({entry.slot: entry for entry in entries.filter(chat=chat)} for chat in (home, other))
    changed = set(theirs)
    for slot in ours.keys() & theirs.keys():
        older, newer = sorted((ours[slot], theirs[slot]), key=_precedence)
        if value := _as_one(older, newer):
            Source.objects.filter(entry=older).update(entry=newer)
            Entry.objects.filter(id=newer.id).update(value=value)
            older.delete()
        elif slot.day:
            older.delete()
        else:
            changed.add(_keep_as_a_note(home, older, taken={*ours, *changed}))
    Entry.objects.filter(chat=other).update(chat=home)
    return changed


def _precedence(entry: Any) -> tuple[bool, datetime]:
    return entry.pinned, entry.updated_at if entry.edited_by_id or not entry.last_sent else entry.last_sent


def _as_one(older: Entry, newer: Entry) -> str:
    """The value that says what both do, or "" if they disagree."""
    if not (newer.day and newer.field and newer.field.summed) or newer.pinned:
        return newer.value if fold(older.value) == fold(newer.value) else ""
    first, second = _COUNT.fullmatch(older.value), _COUNT.fullmatch(newer.value)
    if first and second and first[2] == second[2]:
        return f"{int(first[1]) + int(second[1])}{second[2]}"
    return "; ".join(dict.fromkeys([older.value, newer.value]))[:CAP]


def _keep_as_a_note(chat: Chat, entry: Entry, *, taken: set[Slot]) -> Slot:
    """The older value may still be true, as with two allergies, and only a model could tell."""
    with translation.override(chat.bot.language):
        name = _("%(label)s (earlier)") % {"label": entry.field.label if entry.field else entry.label}
    labels = (f"{name} {number}" if number > 1 else name for number in itertools.count(1))
    entry.label = next(label for label in labels if Slot(None, fold(label)) not in taken)
    entry.field, entry.note, entry.former_day = None, fold(entry.label), None
    entry.save(update_fields=["label", "field", "note", "former_day"])
    return entry.slot


def _record(chat: LockedChat, memory: Memory, changed: set[Slot]) -> None:
    """What a member wrote is recorded as their edit, since a rebuild keeps only those."""
    reading, by_member = read_memory(chat, every_day=True), defaultdict[UUID | None, list[Slot]](list)
    for slot in filter(changed.__contains__, reading.sheet):
        by_member[reading.entries[slot].edited_by_id].append(slot)
    for member, slots in by_member.items():
        author = Version.Author.MEMBER if member else Version.Author.MERGE
        facts = {slot: reading.sheet[slot] for slot in slots}
        _add_version(chat, memory, facts, author=author, member_id=member, seq=chat.last_seq)
    refresh_chat(chat)


def _add_version(chat: Chat, memory: Memory, facts: Sheet, **values: Any) -> None:
    memory.version += 1
    version = Version.objects.create(workspace_id=chat.workspace_id, chat=chat, number=memory.version, **values)
    Revision.objects.bulk_create(revision_of(version, slot, fact) for slot, fact in facts.items())
    if version.author == Version.Author.MEMBER:
        memory.edited_seq = max(memory.edited_seq, version.seq)
