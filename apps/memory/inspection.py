"""A chat's memory with its sources, for the owner to read. This works on every plan."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from apps.chats.models import Chat, Message
from apps.memory.estimates import is_estimate
from apps.memory.fields import labels_of
from apps.memory.history import stored_among
from apps.memory.models import Entry, Source
from apps.memory.parts import pages_of_days, parts_of
from apps.memory.sheet import Line, Sheet, Slot, Span
from apps.memory.store import progress_of, read_memory

ENTRIES_AT_ONCE = 500  # Of the daily fields.
MOST_SOURCES = 3000
SOURCES_OF_AN_ENTRY = (1000, 200, 50, 8)  # The first of these limits that keeps all within MOST_SOURCES applies.


@dataclass(frozen=True)
class Row:
    label: str
    value: str
    about: str
    slot: Slot
    entry: Entry | None  # None for a field that is empty.
    sources: list[Message]  # The latest, if there are very many.
    source_count: int = 0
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
class Value:
    line: Line
    about: str
    said: date | None
    source_seqs: list[int]
    expired_seqs: list[int]


@dataclass(frozen=True)
class Inspection:
    text: str
    version: int
    current: list[Row]  # The lines of `text`.
    earlier: list[Row]  # Other days of the daily fields, newest first.
    retired: list[Row]  # Values of fields that have left the memory prompt.
    page: list[Row]  # The entries of this page. Lasting values are on the first.
    next_day: date | None  # The `until` of the next page.


def inspect_memory(chat: Chat, until: date | None = None) -> Inspection:
    """The memory as it is now, with a page of the daily fields' days: the latest, or those up to `until`."""
    version = progress_of(chat).version  # Read first, so that an edit is never checked against more than was shown.
    days, *older = pages_of_days(Entry.objects.filter(chat=chat, day__lte=until or date.max), ENTRIES_AT_ONCE)
    reading, labels = read_memory(chat, also=days), labels_of(chat.bot)
    most = _sources_of_each(reading.sheet)
    seqs = {seq for fact in reading.sheet.values() for seq in sorted(fact.sources)[-most:]}
    cited = Message.objects.filter(chat=chat, seq__in=seqs)
    messages = {message.seq: message for message in cited}
    spans: dict[UUID, dict[int, Span]] = {}
    quoted = Source.objects.filter(message__in=cited, quote_start__isnull=False)
    for entry_id, seq, start, end in quoted.values_list("entry", "message__seq", "quote_start", "quote_end"):
        spans.setdefault(entry_id, {})[seq] = (start or 0, end or 0)

    def row(line: Line) -> Row:
        slot, fact = line.slot, reading.sheet.get(line.slot)
        sources = [messages[seq] for seq in sorted(fact.sources)[-most:] if seq in messages] if fact else []
        about = reading.layout.names.get(slot.subject, "") if slot.subject else ""
        entry = reading.entries.get(slot)
        said, quotes = fact.said if fact else None, spans.get(entry.id, {}) if entry else {}
        return Row(
            line.shown_label, line.value, about, slot, entry, sources, len(fact.sources) if fact else 0, said, quotes
        )

    current = [row(line) for line in reading.lines]
    shown = {one.slot for one in current}
    places: dict[UUID | None, int] = {column.id: place for place, column in enumerate(reading.layout.columns)}
    rest = [Line(slot, labels[slot.field], fact.value) for slot, fact in reading.sheet.items() if slot not in shown]
    rest.sort(key=lambda line: (-(line.slot.day or date.max).toordinal(), places.get(line.slot.field, 0)))
    earlier = [row(line) for line in rest if line.slot.field in places and line.slot.day]
    retired = [row(line) for line in rest if not (line.slot.field in places and line.slot.day)]
    on_this_page = {*days} if until else {*days, None}
    page = [one for one in current + earlier + retired if one.entry and one.day in on_this_page]
    return Inspection(reading.text, version, current, earlier, retired, page, older[0][0] if older else None)


def quotes_in(messages: Collection[Message]) -> dict[int, list[Span]]:
    """All the quotes in each message, by its seq."""
    found: dict[int, list[Span]] = {}
    quoted = Source.objects.filter(message__in=messages, quote_start__isnull=False)
    for seq, start, end in quoted.values_list("message__seq", "quote_start", "quote_end"):
        found.setdefault(seq, []).append((start or 0, end or 0))
    return found


def every_value_in(chat: Chat) -> Iterator[Value]:
    """The whole memory, a part at a time: the lasting values and the latest days first."""
    labels = labels_of(chat.bot)
    for part in parts_of(chat):
        reading = read_memory(chat, also=part.days)
        sheet = part.among(reading.sheet)
        cited = {seq for fact in sheet.values() for seq in fact.sources}
        expired = stored_among(Message.objects.filter(chat=chat, expired=True), cited)
        for slot, fact in sorted(sheet.items(), key=lambda item: item[0].day or date.max, reverse=True):
            about = reading.layout.names.get(slot.subject, "") if slot.subject else ""
            line = Line(slot, labels.get(slot.field) or fact.label, fact.value)
            yield Value(line, about, fact.said, sorted(fact.sources), sorted(fact.sources & expired))


def _sources_of_each(sheet: Sheet) -> int:
    counts = [len(fact.sources) for fact in sheet.values()]
    fitting = (most for most in SOURCES_OF_AN_ENTRY if sum(min(count, most) for count in counts) <= MOST_SOURCES)
    return next(fitting, SOURCES_OF_AN_ENTRY[-1])
