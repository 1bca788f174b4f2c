"""Reading a chat's memory from Postgres and writing changes back."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.accounts.models import Member
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Person
from apps.core.database import fetch
from apps.memory import sheet as sheets
from apps.memory.fields import layout_of
from apps.memory.models import Entry, Memory, Revision, Source, Version
from apps.memory.overview import refresh_chat
from apps.memory.sheet import Changes, Fact, Layout, Line, Sheet, Slot
from apps.memory.signals import version_written

RECENT_DAYS = 3
RECENT_DAYS_CAP = 2000

# Plain SQL, because the ORM took a twelfth of a reply's CPU to build these subqueries.
_ENTRIES = """
SELECT entry.*, coalesce(sources.seqs, '{}') AS seqs, sources.last_sent
FROM memory_entry AS entry, LATERAL (
    SELECT array_agg(message.seq) AS seqs, max(message.sent_at) AS last_sent
    FROM memory_source AS source JOIN chats_message AS message ON message.id = source.message_id
    WHERE source.entry_id = entry.id
) AS sources
WHERE entry.workspace_id = %(workspace)s AND entry.chat_id = %(chat)s
AND (day IS NULL OR day BETWEEN %(since)s AND %(until)s OR day = ANY(%(days)s::date[]) OR entry.id IN (
    SELECT DISTINCT ON (field_id, subject_id) id FROM memory_entry WHERE chat_id = %(chat)s AND day < %(since)s
    ORDER BY field_id, subject_id, day DESC
))
ORDER BY entry.created_at
"""

# Plain SQL, to look the messages up by seq and upsert the links in one statement.
# An unknown seq gives a NULL message_id, so the insert fails instead of silently dropping the link.
_LINK = """
INSERT INTO memory_source (workspace_id, entry_id, message_id, quote_start, quote_end)
SELECT message.workspace_id, link.entry, message.id, link.quote_start, link.quote_end
FROM unnest(%(entries)s::uuid[], %(seqs)s::bigint[], %(starts)s::int[], %(ends)s::int[])
    AS link (entry, seq, quote_start, quote_end)
LEFT JOIN LATERAL (SELECT * FROM chats_message WHERE chat_id = %(chat)s AND seq = link.seq LIMIT 1) AS message ON true
ON CONFLICT (entry_id, message_id) DO UPDATE SET quote_start = excluded.quote_start, quote_end = excluded.quote_end
RETURNING 1
"""


@dataclass(frozen=True)
class Reading:
    """A chat's memory as of one local day."""

    day: date
    layout: Layout
    sheet: Sheet
    entries: dict[Slot, Entry]

    @property
    def pinned(self) -> frozenset[Slot]:
        return frozenset(slot for slot, entry in self.entries.items() if entry.pinned)

    @property
    def text(self) -> str:
        return sheets.text_on(self.day, self.sheet, self.layout)

    @property
    def lines(self) -> list[Line]:
        return sheets.lines_on(self.day, self.sheet, self.layout)

    @property
    def last_known(self) -> list[Line]:
        return sheets.last_known(self.day, self.sheet, self.layout)

    @property
    def recent_days(self) -> dict[date, list[Line]]:
        """The last few days of the daily fields, newest first, as far as they fit a cap of their own."""
        return _by_day(self._recent_lines)

    @property
    def earlier_days(self) -> dict[date, list[Line]]:
        """The recent days, and the last known values that are older."""
        return _by_day(dict.fromkeys([*self._recent_lines, *self.last_known]))

    @property
    def _recent_lines(self) -> list[Line]:
        days = (self.day - timedelta(days=back) for back in range(1, RECENT_DAYS + 1 if self.layout.has_days else 0))
        return [line for day in days for line in sheets.daily_lines_on(day, self.sheet, self.layout)]

    @property
    def earlier_text(self) -> str:
        return "\n\n".join(f"{day}\n{sheets.as_text(lines, self.layout)}" for day, lines in self.earlier_days.items())

    def with_people(self, people: Iterable[Person]) -> "Reading":
        names = {**self.layout.names, **{person.id: person.label for person in people}}
        return replace(self, layout=replace(self.layout, names=names))

    def with_names(self) -> "Reading":
        subjects = {slot.subject for slot in self.sheet if slot.subject}
        return self.with_people(Person.objects.filter(id__in=subjects)) if subjects else self


def _by_day(lines: Iterable[Line]) -> dict[date, list[Line]]:
    days: dict[date, list[Line]] = {}
    room = RECENT_DAYS_CAP
    for line in lines:
        if line.slot.day and len(str(line)) < room:
            days.setdefault(line.slot.day, []).append(line)
            room -= len(str(line)) + 1
    return {day: sorted(some, key=lambda line: str(line.slot.subject or "")) for day, some in days.items()}


def today_in(chat: Chat) -> date:
    return timezone.localdate(timezone=chat.zone)


def read_memory(
    chat: Chat, day: date | None = None, *, also: Iterable[date | None] = (), every_day: bool = False
) -> Reading:
    """Reads lasting values, recent days, each field's latest older value, and the days in `also` or else every one."""
    day = day or today_in(chat)
    since, until = (date.min, date.max) if every_day else (day - timedelta(days=RECENT_DAYS), day)
    days = {"since": since, "until": until, "days": list(filter(None, also))}
    rows = Entry.objects.raw(_ENTRIES, {"workspace": chat.workspace_id, "chat": chat.id, **days})
    entries = {entry.slot: entry for entry in rows}
    sheet = {slot: _fact(chat, entry) for slot, entry in entries.items()}
    return Reading(day, layout_of(chat.bot), sheet, entries).with_names()


def day_said(chat: Chat, sources: Collection[int], last_sent: datetime | None, written: datetime) -> date | None:
    """The day on which a value's latest source was sent, or on which a member wrote it. None if that is unknown."""
    if sources and max(sources) <= chat.undated_seq:
        return None
    return (last_sent or written).astimezone(chat.zone).date()


def _fact(chat: Chat, entry: Any) -> Fact:
    said = day_said(chat, entry.seqs, entry.last_sent, entry.updated_at)
    return Fact(entry.value, frozenset(entry.seqs), entry.label, said)


def progress_of(chat: Chat) -> Memory:
    """The stored row, or an unsaved one for a chat that has no memory yet."""
    return Memory.objects.filter(chat=chat).first() or Memory(workspace_id=chat.workspace_id, chat=chat)


def write_changes(
    chat: LockedChat,
    memory: Memory,
    reading: Reading,
    changes: Changes,
    author: Version.Author,
    member: Member | None = None,
    *,
    restores: int | None = None,
    version: Version | None = None,
    seq: int | None = None,
) -> Version | None:
    """Saves `memory`, and the changes as a new version, or as more of the `version` that this returned before."""
    if changes and version is None:
        memory.version += 1
        version = Version.objects.create(
            workspace_id=chat.workspace_id,
            chat=chat,
            number=memory.version,
            author=author,
            member=member,
            seq=chat.last_seq if seq is None else seq,
            restores=restores,
        )
        version_written.send(Version, chat=chat, memory=memory, version=version)
    if changes and version:
        Revision.objects.bulk_create(revision_of(version, slot, fact or Fact("")) for slot, fact in changes.items())
        _write_entries(chat, reading, changes, member)
        refresh_chat(chat)
    memory.save()
    return version


def revision_of(version: Version, slot: Slot, fact: Fact) -> Revision:
    return Revision(version=version, source_seqs=sorted(fact.sources), **_columns(version.workspace_id, slot, fact))


def _columns(workspace_id: UUID, slot: Slot, fact: Fact) -> dict[str, object]:
    place = {"field_id": slot.field, "note": slot.note, "subject_id": slot.subject, "day": slot.day}
    return {"workspace_id": workspace_id, "label": fact.label, "value": fact.value, **place}


def _write_entries(chat: Chat, reading: Reading, changes: Changes, member: Member | None) -> None:
    links: list[tuple[object, ...]] = []
    for slot, fact in changes.items():
        entry, before = reading.entries.get(slot), reading.sheet.get(slot, Fact(""))
        if fact is None:
            if entry:
                entry.delete()
            continue
        author = None if fact.sources else member  # A value restored with its sources is not credited to the member.
        if entry is None:
            entry = Entry.objects.create(chat=chat, edited_by=author, **_columns(chat.workspace_id, slot, fact))
        elif (fact.value, fact.label) != (before.value, before.label):
            entry.value, entry.label, entry.former_day = fact.value, fact.label, None
            if member or fact.sources:  # Compacting a member's value must not change its date.
                entry.updated_at = timezone.now()
            if member or fact.sources - before.sources:  # Compacting a member's value must not change its author.
                entry.edited_by = author
            entry.save(update_fields=["value", "label", "edited_by", "updated_at", "former_day"])
        if dropped := before.sources - fact.sources:
            Source.objects.filter(entry=entry, message__seq__in=dropped).delete()
        linked = fact.sources - before.sources | (fact.sources & fact.quotes.keys())
        links += [(entry.id, seq, *fact.quotes.get(seq, (None, None))) for seq in linked]
    if links:
        columns = zip(("entries", "seqs", "starts", "ends"), map(list, zip(*links, strict=True)), strict=True)
        fetch(_LINK, {**dict(columns), "chat": chat.id})
