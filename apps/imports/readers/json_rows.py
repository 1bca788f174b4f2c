"""The rows of a table that was saved as JSON: a list, one row a line, or a list inside whatever a tool wraps it in."""

import itertools
from collections.abc import Iterator
from typing import Any

import ijson

from apps.imports.readers.columns import columns_in, kind_of
from apps.imports.readers.texts import Text

SEARCHED_EVENTS = 100_000


def place_of_rows(text: Text) -> str | None:
    """The ijson prefix of the table's rows, or None if the file does not begin like a table."""
    keys: list[list[str]] = []
    with text.open_as_json() as file:
        for prefix, event, value in itertools.islice(ijson.parse(file, multiple_values=True), SEARCHED_EVENTS):
            if event == "start_map":
                keys.append([])
            elif event == "map_key":
                keys[-1].append(value)
            elif event == "end_map":
                names = keys.pop()
                is_within_a_row = any(columns_in(outer[-1:]).keys() & {"content", "metadata"} for outer in keys)
                if kind_of(columns_in(names)) and not is_within_a_row:
                    return str(prefix)
                if {"id", "type", "date"} <= {name.lower() for name in names}:
                    break
    return None


def json_rows(text: Text, place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row with its number."""
    with text.open_as_json() as file:
        for number, row in enumerate(ijson.items(file, place, multiple_values=True, use_float=True), 1):
            if row:
                yield number, row if isinstance(row, dict) else {}
