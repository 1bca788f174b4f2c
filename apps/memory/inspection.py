"""A chat's whole memory with its sources, for the owner to read. This works on every plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from apps.chats.models import Chat, Message
from apps.memory.estimates import is_estimate
from apps.memory.fields import labels_of
from apps.memory.models import Entry, Source
from apps.memory.sheet import Line, Slot, Span
from apps.memory.store import progress_of, read_memory


@dataclass(frozen=True)
class Row:
    label: str
    value: str
    about: str
    slot: Slot
    entry: Entry | None  # None for a field that is empty.
    sources: list[Message]
    said: date | None = None  # The day of its latest source, or of a member's edit.
    spans: Mapping[int, Span] = field(default_factory=dict)  # Where each quote is, by message seq.

    @property
    def is_estimate(self) -> bool:
        return is_estimate(self.value)

    @property
    def quotes(self) -> dict[Message, str]:
        """The words that state the value, for each unexpired source that the model quoted."""
        quoted = (message for message in self.sources if message.seq in self.spans and not message.expired)
        return {message: message.content[slice(*self.spans[message.seq])] for message in quoted}

    @property
    def day(self) -> date | None:
        return self.slot.day

    @property
    def key(self) -> str:
        """The label to use when setting the value. A line of prose has a hidden one, such as "#1"."""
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

    @property
    def spans(self) -> dict[int, list[Span]]:
        """All the quotes in each message, by its seq."""
        found: dict[int, list[Span]] = {}
        for row in self.filled:
            for seq, span in row.spans.items():
                found.setdefault(seq, []).append(span)
        return found


def inspect_memory(chat: Chat) -> Inspection:
    version = progress_of(chat).version  # Read first, so that an edit is never checked against more than was shown.
    reading, labels = read_memory(chat, every_day=True), labels_of(chat.bot)
    seqs = {seq for fact in reading.sheet.values() for seq in fact.sources}
    messages = {message.seq: message for message in Message.objects.filter(chat=chat, seq__in=seqs)}
    spans: dict[UUID, dict[int, Span]] = {}
    quoted = Source.objects.filter(entry__chat=chat, quote_start__isnull=False)
    for entry_id, seq, start, end in quoted.values_list("entry", "message__seq", "quote_start", "quote_end"):
        spans.setdefault(entry_id, {})[seq] = (start or 0, end or 0)

    def row(line: Line) -> Row:
        slot, fact = line.slot, reading.sheet.get(line.slot)
        sources = [messages[seq] for seq in sorted(fact.sources) if seq in messages] if fact else []
        about = reading.layout.names.get(slot.subject, "") if slot.subject else ""
        entry = reading.entries.get(slot)
        said, quotes = fact.said if fact else None, spans.get(entry.id, {}) if entry else {}
        return Row(line.shown_label, line.value, about, slot, entry, sources, said, quotes)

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
