"""A member rewriting a chat's memory as text."""

import itertools
from datetime import date
from uuid import UUID

from apps.accounts.models import Member
from apps.billing.entitlements import NeedsPlus, entitlements_of
from apps.chats.locking import locked, raise_epoch
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.core.text import one_line
from apps.memory import sheet as sheets
from apps.memory.models import Version
from apps.memory.prompt import LONGEST_LABEL, is_ruler, undecorated
from apps.memory.sheet import CAP, EMPTY, UNLABELLED, Changes, Fact, Layout, Sheet, Slot
from apps.memory.store import progress_of, read_memory, write_changes


def replace_memory(*, chat: Chat, text: str, by: Member) -> None:
    """Make the memory read as `text`. Earlier days, and fields that left the prompt, are not in it and stay."""
    _check_size(len(text))
    with locked(chat):
        reading = read_memory(chat)
        shown = {line.slot: reading.sheet[line.slot] for line in sheets.filled(reading.lines)}
        changes = changes_between(shown, parse_text(text, reading.day, reading.layout, shown))
        if any(changes.values()):
            _check_size(sheets.size_on(reading.day, sheets.changed(reading.sheet, changes), reading.layout))
            if not entitlements_of(chat.workspace).memory:
                raise NeedsPlus("Writing to memory needs the Plus plan. Removing lines works on every plan.")
        if changes:
            memory = progress_of(chat)
            memory.edited_seq = chat.last_seq
            write_changes(chat, memory, reading, changes, Version.Author.MEMBER, by)
            raise_epoch(chat)


def changes_between(old: Sheet, new: Sheet) -> Changes:
    """A value that stays keeps its sources. One that was retyped has the edit as its only source."""
    removed: Changes = {slot: None for slot in old if slot not in new}
    return removed | {slot: fact for slot, fact in new.items() if slot not in old or old[slot].value != fact.value}


def parse_text(text: str, day: date, layout: Layout, current: Sheet) -> Sheet:
    people = {f"[{name}]": person for person, name in layout.names.items()}
    prose = {(slot.subject, fact.value): slot for slot, fact in current.items() if fact.label.startswith(UNLABELLED)}
    taken = {slot.note for slot in current}
    free_labels = (label for number in itertools.count(1) if (label := f"{UNLABELLED}{number}") not in taken)
    sheet: Sheet = {}
    subject: UUID | None = None
    for line in map(one_line, text.replace("\ufeff", "").splitlines()):
        if line in people:
            subject = people[line]
        elif line and not is_ruler(line):
            label, value = ("", line) if (subject, line) in prose else _split(line, layout)
            if label:
                slot = layout.slot(label, subject, day)
            else:
                slot = prose.get((subject, line)) or Slot(None, next(free_labels), subject)
            if value.strip(f"{EMPTY}–-"):
                value = f"{sheet[slot].value}; {value}" if label and slot in sheet else value
                sheet[slot] = Fact(value, label="" if slot.field else label or slot.note)
    return sheet


def _split(line: str, layout: Layout) -> tuple[str, str]:
    """The label and value of a line; no label if it is prose."""
    head, colon, value = line.partition(":")
    label = undecorated(head)
    if colon and layout.column(label):
        return label, (value.removeprefix("**") if head.count("**") == 1 else value).strip()
    if label == head and 0 < len(label) <= LONGEST_LABEL and value.startswith(" "):
        return label, value.strip()
    return "", line


def _check_size(characters: int) -> None:
    if characters > CAP:
        raise Refusal(
            f"Memory holds at most {CAP:,} characters; this has {characters:,}.", field="text", code="too_long"
        )
