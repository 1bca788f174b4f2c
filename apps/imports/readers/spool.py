"""A file's contents, checked and sorted into chats in a temporary SQLite database, to keep them out of memory."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass

from apps.core.sandbox import Unreadable
from apps.imports.readers.records import Exporter, Heading, Kind, Record, Row, Said

MOST_SOURCES = 200_000
WRITTEN_AT_ONCE = 1000
KEPT_SENDERS = 3

_SAID = ", ".join(Said._fields)
_SCHEMA = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
CREATE TABLE said (source, rank, {_SAID});
CREATE TABLE sources (number INTEGER PRIMARY KEY, id, name, type, exporter, messages, size, first_at, last_at, senders);
CREATE TABLE whole (kind, by);
"""


@dataclass(slots=True)
class Source:
    """A chat of an export, a session of a table, or a whole vector table."""

    number: int
    id: str = ""
    name: str = ""
    type: str = ""
    exporter: str = ""
    messages: int = 0
    size: int = 0  # The size of its texts, in bytes.
    first_at: float | None = None
    last_at: float | None = None
    first_senders: str = ""  # One sender per line.

    @property
    def senders(self) -> set[str]:
        return set(self.first_senders.split("\n")) - {""}

    def count(self, said: Said) -> None:
        self.messages, self.size = self.messages + 1, self.size + len(said.text.encode())
        if said.at is not None:
            self.first_at, self.last_at = min(said.at, self.first_at or said.at), max(said.at, self.last_at or said.at)
        if said.sender and self.first_senders.count("\n") < KEPT_SENDERS and said.sender not in self.senders:
            self.first_senders += f"{said.sender}\n"


class Spooler:
    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)
        self._waiting: list[tuple[object, ...]] = []
        self._sources: list[Source] = []
        self._sessions: dict[str, Source] = {}
        self._chat: Source | None = None
        self._kind: Kind | None = None
        self._exporter, self._first_of_the_file = "", 0
        self._all_dated = self._all_ranked = True
        self._steps = Counter[bool]()  # Counts the rows that went back (True) or forward (False) in time.

    def add(self, record: Record) -> None:
        kind = record.kind if isinstance(record, Row) else Kind.CHATS
        if self._kind not in (None, kind):
            raise Unreadable("archive_mixed")
        self._kind = kind
        if isinstance(record, Said):
            self._chat = self._chat or self._new_source()
            self._write(self._chat, record, None)
        elif isinstance(record, Heading) and self._chat:
            (self._chat.id, self._chat.name, self._chat.type), self._chat = record, None
        elif isinstance(record, Exporter):
            self._exporter = record.id
        elif isinstance(record, Row):
            if record.session not in self._sessions:
                self._sessions[record.session] = self._new_source(record.session)
            source = self._sessions[record.session]
            source.name = source.name or (record.said.name if kind == Kind.SESSIONS else "")
            self._write(source, record.said, record.rank)

    def end_of_file(self) -> None:
        for source in self._sources[self._first_of_the_file :]:
            source.exporter = self._exporter
        self._exporter, self._first_of_the_file = "", len(self._sources)

    def finish(self) -> None:
        """Index and commit the spool. A table is ordered by time, then by id, using each only if every row has it."""
        if self._kind != Kind.CHATS and not self._sources:
            raise Unreadable("table_empty")
        self._flush()
        is_a_table = self._kind != Kind.CHATS
        by = ", ".join(
            ["source", *["at"] * (is_a_table and self._all_dated), *["rank"] * (is_a_table and self._all_ranked)]
        )
        self._database.execute(f"CREATE INDEX in_order ON said ({by})")
        is_latest_first = is_a_table and self._all_dated and self._steps[True] and not self._steps[False]
        by += ", rowid DESC" if is_latest_first else ", rowid"
        self._database.executemany(f"INSERT INTO sources VALUES (?{', ?' * 9})", map(astuple, self._sources))
        self._database.execute("INSERT INTO whole VALUES (?, ?)", (self._kind, by))
        self._database.commit()

    def close(self) -> None:
        self._database.close()

    def _new_source(self, session: str = "") -> Source:
        if len(self._sources) >= MOST_SOURCES:
            raise Unreadable("import_too_many")
        self._sources.append(Source(len(self._sources), session))
        return self._sources[-1]

    def _write(self, source: Source, said: Said, rank: int | None) -> None:
        if said.at and source.first_at and source.last_at and not source.first_at <= said.at <= source.last_at:
            self._steps[said.at < source.first_at] += 1
        source.count(said)
        self._all_dated &= said.at is not None
        self._all_ranked &= rank is not None
        self._waiting.append((source.number, rank, *said))
        if len(self._waiting) >= WRITTEN_AT_ONCE or len(said.text) > 10_000:
            self._flush()

    def _flush(self) -> None:
        self._database.executemany(f"INSERT INTO said VALUES (?, ?{', ?' * len(Said._fields)})", self._waiting)
        self._waiting.clear()


class Spool:
    """Reads what a Spooler wrote."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path)
        kind, self._by = self._database.execute("SELECT * FROM whole").fetchone()
        self.kind = Kind(kind)

    def sources(self) -> Iterator[Source]:
        return (Source(*row) for row in self._database.execute("SELECT * FROM sources"))

    def source(self, number: int) -> Source:
        return Source(*self._database.execute("SELECT * FROM sources WHERE number = ?", [number]).fetchone())

    def said_in(self, source: Source, start: int = 0, most: int = -1) -> Iterator[Said]:
        sql = f"SELECT {_SAID} FROM said WHERE source = ? ORDER BY {self._by} LIMIT ? OFFSET ?"
        return map(Said._make, self._database.execute(sql, [source.number, most, start]))

    def close(self) -> None:
        self._database.close()
