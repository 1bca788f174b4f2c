"""Counts the rows of a table that are not imported, by cause."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

LISTED_ROWS = 100  # For each cause and file.
LISTED_FILES = 20


class Cause(StrEnum):
    BAD_ROW = "bad_row"
    NO_CHAT = "no_chat"
    UNKNOWN_SPEAKER = "unknown_speaker"
    BAD_TIME = "bad_time"
    SKIPPED_SPEAKER = "skipped_speaker"
    UNSEEN = "unseen"
    EMPTY = "empty"
    DUPLICATE = "duplicate"
    NOT_DATA = "not_data"
    STORED_BEFORE = "stored_before"
    ERASED = "erased"
    OCCUPIED = "occupied"


# The causes that lose something a person said, each with the error of an import that stops for it.
FAULTS = {
    Cause.BAD_ROW: "table_bad_row",
    Cause.NO_CHAT: "table_no_session",
    Cause.UNKNOWN_SPEAKER: "table_role",
    Cause.BAD_TIME: "table_dates",
}


class LeftOut:
    """`entries` is as it is stored and given in the API: a cause, a file of a zip, a count and the first rows."""

    def __init__(self, entries: Iterable[dict[str, Any]] = ()) -> None:
        self._entries = {(entry["cause"], entry["file"]): entry for entry in entries}
        self._files = {file for _, file in self._entries}

    @property
    def entries(self) -> list[dict[str, Any]]:
        return sorted(self._entries.values(), key=lambda entry: list(Cause).index(entry["cause"]))

    def add(self, cause: Cause, row: int, file: str = "") -> None:
        is_listed = file in self._files or len(self._files) < LISTED_FILES
        file = file if is_listed else ""
        self._files.add(file)
        entry = self._entries.setdefault((cause, file), {"cause": cause.value, "file": file, "count": 0, "rows": []})
        entry["count"] += 1
        rows = entry["rows"]
        if is_listed and (len(rows) < LISTED_ROWS or row < rows[-1]) and row not in rows:
            entry["rows"] = sorted([*rows, row])[:LISTED_ROWS]
