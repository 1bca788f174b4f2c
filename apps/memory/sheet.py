"""A chat's memory as plain values: what fills which slot, and how that reads as text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from uuid import UUID

from apps.memory.prompt import fold, parse_prompt

CAP = 4000
EMPTY = "—"
UNLABELLED = "#"  # A line of prose is kept as a note labelled "#1", so that a model can refer to it.

Span = tuple[int, int]  # Where some words start and end in a message's content.


@dataclass(frozen=True)
class Slot:
    """A place for one value: a field or a free note, about somebody or the whole chat, on one day or for good."""

    field: UUID | None
    note: str = ""
    subject: UUID | None = None
    day: date | None = None


@dataclass(frozen=True)
class Fact:
    value: str
    sources: frozenset[int] = frozenset()  # Seqs of the messages that it came from.
    label: str = ""  # Only for a note. A field's label comes from the layout, which makes renaming safe.
    said: date | None = field(default=None, compare=False)  # The day of its latest source, or of a member's edit.
    quotes: Mapping[int, Span] = field(default_factory=dict, compare=False)  # By seq, for the sources being added.


Sheet = dict[Slot, Fact]
Changes = dict[Slot, Fact | None]


@dataclass(frozen=True)
class Column:
    id: UUID
    label: str
    hint: str = ""
    daily: bool = False
    summed: bool = False  # A daily field that is not summed is measured.


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...] = ()
    prompt: str = ""
    names: Mapping[UUID, str] = field(default_factory=dict)  # The names of the people in a group.
    partial: bool = False  # It has only some of the prompt's fields, and no free notes.

    @classmethod
    def of(cls, prompt: str, fields: Iterable[Mapping[str, Any]]) -> "Layout":
        """Builds a layout from the fields that a prompt version or a replay has stored."""
        return cls(tuple(Column(**{**stored, "id": UUID(stored["id"])}) for stored in fields), prompt)

    @property
    def fields(self) -> list[dict[str, Any]]:
        return [vars(column) | {"id": str(column.id)} for column in self.columns]

    @property
    def allows_notes(self) -> bool:
        return not self.partial and (not self.columns or parse_prompt(self.prompt).allows_notes)

    @property
    def has_days(self) -> bool:
        return any(column.daily for column in self.columns)

    @property
    def has_sums(self) -> bool:
        return any(column.daily and column.summed for column in self.columns)

    def column(self, label: str) -> Column | None:
        return next((column for column in self.columns if fold(column.label) == fold(label)), None)

    def slot(self, label: str, subject: UUID | None, day: date) -> Slot:
        if column := self.column(label):
            return Slot(column.id, "", subject, day if column.daily else None)
        return Slot(None, fold(label), subject)

    def column_of(self, slot: Slot) -> Column | None:
        return next((column for column in self.columns if column.id == slot.field), None)

    def has_place_for(self, slot: Slot) -> bool:
        """Whether reading messages under this layout could fill the slot."""
        if slot.field is None:
            return self.allows_notes
        return (column := self.column_of(slot)) is not None and column.daily == bool(slot.day)

    def fitted(self, slot: Slot, written: date) -> Slot:
        """Moves a slot from another layout into this one: a note to its new field, an undated value to its day."""
        column = self.column_of(slot) if slot.field else self.column(slot.note)
        if column is None or (slot.day and not column.daily):
            return slot
        return self.slot(column.label, slot.subject, slot.day or written)


@dataclass(frozen=True)
class Line:
    slot: Slot
    label: str
    value: str

    @property
    def shown_label(self) -> str:
        return "" if self.slot.field is None and self.label.startswith(UNLABELLED) else self.label

    def __str__(self) -> str:
        return f"{self.shown_label}: {self.value or EMPTY}" if self.shown_label else self.value


def changed(sheet: Sheet, changes: Changes) -> Sheet:
    return {slot: fact for slot, fact in {**sheet, **changes}.items() if fact}


def changes_between(old: Sheet, new: Sheet) -> Changes:
    """A value that stays is no change, and so keeps its sources."""
    removed: Changes = {slot: None for slot in old if slot not in new}
    return removed | {slot: fact for slot, fact in new.items() if slot not in old or old[slot].value != fact.value}


def lines_on(day: date, sheet: Sheet, layout: Layout) -> list[Line]:
    """Lasting values and that day's, in the owner's order, with a line for every field that is empty."""
    people = dict.fromkeys(slot.subject for slot in sheet if slot.subject)
    lines: list[Line] = []
    for subject in (None, *people):
        slots = [(Slot(c.id, "", subject, day if c.daily else None), c.label) for c in layout.columns]
        slots += [(slot, fact.label) for slot, fact in sheet.items() if not slot.field and slot.subject == subject]
        section = [Line(slot, label, sheet[slot].value if slot in sheet else "") for slot, label in slots]
        if not people or filled(section):
            lines += section
    return lines


def daily_lines_on(day: date, sheet: Sheet, layout: Layout) -> list[Line]:
    return [line for line in filled(lines_on(day, sheet, layout)) if line.slot.day]


def last_known(day: date, sheet: Sheet, layout: Layout) -> list[Line]:
    """For each daily field that is empty on `day`, its latest value before that. The newest come first."""
    dated = (slot for slot in sheet if slot.day and slot.day <= day and layout.has_place_for(slot))
    latest = {(slot.field, slot.subject): slot for slot in sorted(dated, key=lambda slot: slot.day or day)}
    labels: dict[UUID | None, str] = {column.id: column.label for column in layout.columns}
    lines = [Line(slot, labels[slot.field], sheet[slot].value) for slot in latest.values() if slot.day != day]
    return sorted(lines, key=lambda line: line.slot.day or day, reverse=True)


def filled(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if line.value]


def as_text(lines: Iterable[Line], layout: Layout) -> str:
    rows, subject = [], None
    for line in lines:
        if line.slot.subject and line.slot.subject != subject:
            subject = line.slot.subject
            rows += ["", f"[{layout.names.get(subject, '?')}]"]
        rows.append(str(line))
    return "\n".join(rows).strip()


def size_on(day: date, sheet: Sheet, layout: Layout) -> int:
    """The length that counts against the cap. Empty fields are left out, since they are hidden when room is short."""
    return len(as_text(filled(lines_on(day, sheet, layout)), layout))


def text_on(day: date, sheet: Sheet, layout: Layout) -> str:
    lines = lines_on(day, sheet, layout)
    if len(text := as_text(lines, layout)) <= CAP:
        return text
    # Writes keep values within the cap, but longer labels or names can still push the text past it.
    lines = filled(lines)
    while len(text := as_text(lines, layout)) > CAP:
        lines.pop()
    return text
