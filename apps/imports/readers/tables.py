"""Reads the tables of an upload, each by its owner's mapping or its known layout, and notes what was left out."""

import itertools
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from zoneinfo import ZoneInfo

from apps.core.sandbox import Unreadable
from apps.core.text import shorten
from apps.imports.readers.cells import Dates, is_null
from apps.imports.readers.layouts import holds_numbers, known_layout, suggested_layout
from apps.imports.readers.left_out import FAULTS, Cause, LeftOut
from apps.imports.readers.mapping import Json, Mapping, Table, Unmapped
from apps.imports.readers.records import Row, as_name, as_text
from apps.imports.readers.rows import NotImported, RowReader

MOST_COLUMNS = 200
JUDGED_ROWS = 200
SHOWN_ROWS = 8
SHOWN_CHARACTERS = 200
SHOWN_SPEAKERS = 30


class Tables:
    def __init__(self, given: Mapping | None, zone: ZoneInfo) -> None:
        self._given, self._zone = given, zone
        self._left_out, self._speakers = LeftOut(), Counter[str]()
        self._unused: dict[str, None] = {}
        self._faults: dict[Cause, Unmapped] = {}  # The first of each cause.
        self._sample: Json = {}
        self._has_kept_a_row = False
        self._seen = sqlite3.connect("")  # On disk, as there may be millions of rows.
        self._seen.execute("CREATE TABLE seen (rank, digest, PRIMARY KEY (rank, digest)) WITHOUT ROWID")

    def close(self) -> None:
        self._seen.close()

    def read(self, table: Table, file: str) -> Iterator[Row]:
        """`file` is the table's name within a zip. Raises Unmapped if the owner has to say what its columns are."""
        filled = ((number, row) for number, row in table.rows(False) if isinstance(row, dict) and not _is_blank(row))
        if not (first := dict(itertools.islice(filled, JUDGED_ROWS))):
            for number, row in table.rows(False):
                if isinstance(row, Cause):
                    self._leave_out(NotImported(row), number, file)
            return
        rows = list(first.values())
        is_given = self._given is not None and set(self._given.columns.values()) <= set(table.columns)
        mapping = self._given if is_given else known_layout(table, rows)
        if mapping is None and self._given:
            raise Unreadable("archive_tables")
        if mapping is None:
            mapping = suggested_layout(table, rows)
            self._sample = _sample_of(table, first, mapping)
            self._speakers = Counter(_speaker_in(row, mapping) for row in rows if mapping.speaker)
            self._left_out, self._unused = LeftOut(), {}
            raise Unmapped("table_columns")
        self._sample = self._sample or _sample_of(table, first, mapping)
        try:
            if mapping.order and not holds_numbers(rows, mapping.order):
                raise Unmapped("table_order")
            yield from self._rows(table, mapping, file)
            if unknown := self._faults.get(Cause.UNKNOWN_SPEAKER):
                raise unknown
        except Unmapped:
            self._sample = _sample_of(table, first, mapping)
            raise

    def check_not_empty(self) -> None:
        if self._has_kept_a_row or not (self._sample or self._faults):
            return
        error = next(iter(self._faults.values()), Unmapped("table_empty"))
        raise error if self._sample else Unreadable(error.cause, error.detail)

    def findings(self) -> Json | None:
        """What the job keeps of the tables, besides their rows. None if the upload held no table."""
        if not self._sample:
            return None
        speakers = [{"value": value, "rows": count} for value, count in self._speakers.most_common(SHOWN_SPEAKERS)]
        return {
            "sample": self._sample | {"speakers": speakers},
            "left_out": self._left_out.entries,
            "unused_columns": list(self._unused),
            "fault": next(([error.cause, error.detail] for error in self._faults.values()), None),
        }

    def _rows(self, table: Table, mapping: Mapping, file: str) -> Iterator[Row]:
        def times() -> Iterator[Any]:
            return (row.get(mapping.time) for _, row in table.rows(mapping.header_is_data) if isinstance(row, dict))

        reader, settled = RowReader(mapping, Dates(self._zone, times, mapping.dates)), set(mapping.columns.values())
        self._speakers = reader.speakers
        for number, cells in table.rows(mapping.header_is_data):
            try:
                if isinstance(cells, Cause):
                    raise NotImported(cells)
                if _is_blank(cells):
                    continue
                if not cells.keys() <= settled:
                    self._note_unused(table, mapping, cells, settled)
                rows = reader.read(cells, number)
                if mapping.order and self._is_repeated(rows):
                    raise NotImported(Cause.DUPLICATE)
            except NotImported as refusal:
                self._leave_out(refusal, number, file)
            except RecursionError:
                raise Unreadable("file_too_deep", f"(#{number})") from None
            else:
                self._has_kept_a_row = True
                yield from rows

    def _leave_out(self, refusal: NotImported, number: int, file: str) -> None:
        self._left_out.add(refusal.cause, number, file)
        if refusal.cause in FAULTS and refusal.cause not in self._faults:
            detail = f"(#{number}: {refusal.value[:40]})" if refusal.value else f"(#{number})"
            self._faults[refusal.cause] = Unmapped(FAULTS[refusal.cause], f"{detail} [{file}]" if file else detail)

    def _note_unused(self, table: Table, mapping: Mapping, cells: Json, settled: set[str]) -> None:
        for name in cells:
            if name not in settled and not is_null(cells[name]) and len(self._unused) < MOST_COLUMNS:
                settled.add(name)
                # A header that is data holds somebody's words, which must not outlive the sample.
                is_words = mapping.header_is_data and table.has_header_row
                self._unused[f"#{table.columns.index(name) + 1}" if is_words else name] = None

    def _is_repeated(self, rows: list[Row]) -> bool:
        """Whether an earlier row had the same id, chat, time and words. Without an id, people may repeat themselves."""
        if rows[0].rank is None:
            return False
        digest = hash(tuple((row.session, row.said.at, row.said.by_the_bot, row.said.text) for row in rows))
        return not self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (rows[0].rank, digest)).rowcount


def _is_blank(row: Json) -> bool:
    return all(map(is_null, row.values()))


def _speaker_in(row: Json, mapping: Mapping) -> str:
    return "" if is_null(speaker := row.get(mapping.speaker)) else as_name(speaker)


def _sample_of(table: Table, first: dict[int, Json], mapping: Mapping) -> Json:
    columns = table.columns[:MOST_COLUMNS]
    rows = [
        {"number": number, "cells": [_shown(row.get(name)) for name in columns]}
        for number, row in itertools.islice(first.items(), SHOWN_ROWS)
    ]
    return {"columns": columns, "has_header_row": table.has_header_row, "rows": rows, "mapping": asdict(mapping)}


def _shown(cell: Any) -> str:
    written = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return shorten(as_text(written), SHOWN_CHARACTERS)
