"""A member's changes to a chat's memory.

`seen` is the version that the member was looking at. A change that would overwrite a later one is refused.
"""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_memory
from apps.chats.dialog import people_in
from apps.chats.locking import LockedChat, Outdated, locked, raise_epoch
from apps.chats.models import Chat
from apps.core.errors import Conflict, Refusal
from apps.core.text import one_line
from apps.memory import sheet as sheets
from apps.memory.history import sheet_in, with_live_sources
from apps.memory.models import Entry, Revision, Trait, Version
from apps.memory.parts import parts_of
from apps.memory.profile import follow_changes, profile_in
from apps.memory.prompt import LONGEST_LABEL
from apps.memory.sheet import CAP, Changes, Fact, Slot
from apps.memory.store import Reading, progress_of, read_memory, today_in, write_changes
from apps.memory.text_parsing import parse_text


def replace_memory(*, chat: Chat, text: str, by: Member, seen: int | None = None) -> None:
    """Replaces the memory with `text`. Earlier days and retired fields are not part of the text, and are kept."""
    _check_size(len(text), "text")
    with locked(chat) as locked_chat:
        reading = read_memory(chat)
        shown = {line.slot: reading.sheet[line.slot] for line in sheets.filled(reading.lines)}
        typed = parse_text(text, reading.day, reading.layout, shown)
        _check_unchanged(chat, seen)
        _commit(locked_chat, reading, sheets.changes_between(shown, typed), by, "text")


def set_value(
    *,
    chat: Chat,
    label: str,
    value: str,
    by: Member,
    subject: UUID | None = None,
    day: date | None = None,
    pinned: bool | None = None,
    seen: int | None = None,
) -> None:
    """Fill a field by its label. Any other label makes a free note."""
    label = one_line(label.replace(":", " "))
    if not 0 < len(label) <= LONGEST_LABEL:
        raise Refusal(_("A label has from 1 to %(most)d characters.") % {"most": LONGEST_LABEL}, field="label")
    if day and not date(1970, 1, 1) <= day <= today_in(chat):
        raise Refusal(_("The day must be today or earlier, from 1970 on."), field="day")
    with locked(chat) as locked_chat:
        if subject and not (chat.is_group and people_in(chat).filter(id=subject).exists()):
            raise Refusal(_("That person has not written in this group."), field="subject_id")
        reading = read_memory(chat, also=[day])
        slot = reading.layout.slot(label, subject, day or reading.day)
        _set(locked_chat, reading, slot, Fact(value, label="" if slot.field else label), by, seen)
        _pin(locked_chat, slot, pinned)


def edit_entry(
    *, entry: Entry, by: Member, value: str | None = None, pinned: bool | None = None, seen: int | None = None
) -> None:
    """Changes the entry's value, its pin, or both. An argument that is None changes nothing."""
    with locked(entry.chat) as locked_chat:
        slot = _slot_of(locked_chat, entry)
        if value is not None:
            _set(locked_chat, read_memory(entry.chat, also=[slot.day]), slot, Fact(value, label=entry.label), by, seen)
        elif pinned:  # Without this check, the member could pin a value that they never saw.
            _check_unchanged(entry.chat, seen, [slot])
        _pin(locked_chat, slot, pinned)


def delete_entry(*, entry: Entry, by: Member, seen: int | None = None) -> None:
    with locked(entry.chat) as locked_chat:
        slot = _slot_of(locked_chat, entry)
        _check_unchanged(entry.chat, seen, [slot])
        _commit(locked_chat, read_memory(entry.chat, also=[slot.day]), {slot: None}, by, "value")


def roll_back(*, chat: Chat, to: int, by: Member, seen: int | None = None) -> bool:
    """Make memory what it was at version `to`, as a new version. Pinned entries stay. Returns whether any changed."""
    with locked(chat) as locked_chat:
        _check_unchanged(chat, seen)
        if not 0 <= to <= progress_of(chat).version:
            raise Refusal(_("This chat's memory has no version %(number)d.") % {"number": to}, field="to")
        version = None
        for part in parts_of(chat):
            reading = read_memory(chat, also=part.days)
            now = part.among(reading.sheet)
            then = with_live_sources(chat, part.among(sheet_in(reading.layout, chat, to, part.days)))
            changes = sheets.changes_between(now, then)
            changes |= {slot: then[slot] for slot, fact in now.items() if then.get(slot, fact) != fact}
            pinned = reading.pinned
            free = {slot: fact for slot, fact in changes.items() if slot not in pinned}
            version = _commit(locked_chat, reading, free, by, "to", restores=to, version=version)
    return version is not None


def _slot_of(chat: LockedChat, entry: Entry) -> Slot:
    """Reads the entry again, since it may have been moved or removed since it was fetched."""
    if (stored := Entry.objects.filter(id=entry.id, chat=chat).first()) is None:
        raise Outdated
    return stored.slot


def _set(chat: LockedChat, reading: Reading, slot: Slot, typed: Fact, by: Member, seen: int | None) -> None:
    if not (value := one_line(typed.value)):
        raise Refusal(_("Write a value, or delete the entry."), field="value")
    if value != reading.sheet.get(slot, Fact("")).value:
        _check_size(len(value), "value")
        _check_unchanged(chat, seen, [slot])
        _commit(chat, reading, {slot: replace(typed, value=value)}, by, "value")


def _pin(chat: LockedChat, slot: Slot, pinned: bool | None) -> None:
    entry = Entry.objects.filter(chat=chat, field=slot.field, note=slot.note, subject=slot.subject, day=slot.day)
    if pinned is not None and entry.exclude(pinned=pinned).update(pinned=pinned):
        raise_epoch(chat)


def _commit(
    chat: LockedChat,
    reading: Reading,
    changes: Changes,
    by: Member,
    field: str,
    *,
    restores: int | None = None,
    version: Version | None = None,
) -> Version | None:
    if any(changes.values()):
        after = sheets.changed(reading.sheet, changes)
        for day in {reading.day, *(slot.day for slot, fact in changes.items() if fact and slot.day)}:
            _check_size(sheets.size_on(day, after, reading.layout), field)
        require_memory(chat.workspace)
    if changes:
        memory = progress_of(chat)
        memory.edited_seq = chat.last_seq
        author = Version.Author.MEMBER
        version = write_changes(chat, memory, reading, changes, author, by, restores=restores, version=version)
        people = list(
            people_in(chat).filter(Exists(Trait.objects.filter(person=OuterRef("id")))).values_list("id", flat=True)
        )
        follow_changes(chat, profile_in(chat, people), reading, changes, by_hand=True)
        raise_epoch(chat)
    return version


def _check_unchanged(chat: Chat, seen: int | None, slots: Collection[Slot] | None = None) -> None:
    """With `slots`, a later change elsewhere in the memory is no conflict."""
    if seen is None or seen == (version := progress_of(chat).version):
        return
    later = Revision.objects.filter(version__chat=chat, version__number__gt=seen)
    erased = Version.objects.filter(
        chat=chat, number__gt=seen, author=Version.Author.ERASURE
    )  # An erasure may leave no revision.
    if slots is None or seen > version or erased.exists() or any(later.filter(**vars(slot)).exists() for slot in slots):
        raise Conflict(
            _("The memory changed while you were looking at it, so nothing was saved."), field="seen_version"
        )


def _check_size(characters: int, field: str) -> None:
    if characters > CAP:
        detail = _("Memory holds at most %(most)s characters; this has %(size)s.")
        raise Refusal(detail % {"most": f"{CAP:,}", "size": f"{characters:,}"}, field=field, code="too_long")
