"""A chat's whole memory with its sources, for the owner to read. This works on every plan."""

from dataclasses import dataclass
from datetime import date
from uuid import UUID

from apps.chats.models import Chat, Message
from apps.memory.fields import labels_of
from apps.memory.models import Entry
from apps.memory.sheet import Line, Slot
from apps.memory.store import progress_of, read_memory


@dataclass(frozen=True)
class Row:
    label: str
    value: str
    about: str
    slot: Slot
    entry: Entry | None  # None for a field that is empty.
    sources: list[Message]

    @property
    def day(self) -> date | None:
        return self.slot.day

    @property
    def key(self) -> str:
        """The label by which its value is set. A line of prose shows none, but has one."""
        return self.label or self.slot.note


@dataclass(frozen=True)
class Inspection:
    text: str
    version: int
    current: list[Row]  # The lines of `text`.
    earlier: list[Row]  # Other days of the daily fields, newest first.
    retired: list[Row]  # Values of fields that have left the memory prompt.

    @property
    def filled(self) -> list[Row]:
        return [row for row in self.current + self.earlier + self.retired if row.entry]


def inspect_memory(chat: Chat) -> Inspection:
    version = progress_of(chat).version  # Read first, so that an edit is never checked against more than was shown.
    reading, labels = read_memory(chat, every_day=True), labels_of(chat.bot)
    seqs = {seq for fact in reading.sheet.values() for seq in fact.sources}
    messages = {message.seq: message for message in Message.objects.filter(chat=chat, seq__in=seqs)}

    def row(line: Line) -> Row:
        slot, fact = line.slot, reading.sheet.get(line.slot)
        sources = [messages[seq] for seq in sorted(fact.sources) if seq in messages] if fact else []
        about = reading.layout.names.get(slot.subject, "") if slot.subject else ""
        return Row(line.shown_label, line.value, about, slot, reading.entries.get(slot), sources)

    current = reading.lines
    shown = {line.slot for line in current}
    places: dict[UUID | None, int] = {column.id: place for place, column in enumerate(reading.layout.columns)}
    rest = [Line(slot, labels[slot.field], fact.value) for slot, fact in reading.sheet.items() if slot not in shown]
    rest.sort(key=lambda line: (-(line.slot.day or date.max).toordinal(), places.get(line.slot.field, 0)))
    return Inspection(
        text=reading.text,
        version=version,
        current=[row(line) for line in current],
        earlier=[row(line) for line in rest if line.slot.field in places and line.slot.day],
        retired=[row(line) for line in rest if not (line.slot.field in places and line.slot.day)],
    )
