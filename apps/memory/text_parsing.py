"""Reading a memory that a member typed as text."""

import itertools
from datetime import date
from uuid import UUID

from apps.core.text import one_line
from apps.memory.prompt import LONGEST_LABEL, is_ruler, undecorated
from apps.memory.sheet import EMPTY, UNLABELLED, Fact, Layout, Sheet, Slot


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
