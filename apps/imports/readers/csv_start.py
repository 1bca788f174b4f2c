"""Finds where a table begins in a text file: its separator, and its header if it has one."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from apps.core.sandbox import Unreadable
from apps.imports.readers.cells import looks_like_a_value
from apps.imports.readers.columns import ROLES, is_a_header
from apps.imports.readers.records import as_name

SEPARATORS = "\t;|,"  # Texts hold commas most often, so the comma loses a tie.
HEADER_WITHIN = 100  # Lines.
COMPARED_ROWS = 50
LONGEST_COLUMN_NAME = 200


class Start(NamedTuple):
    separator: str
    line: int  # How many lines come before the header, or before the first row if there is none.
    row: int  # The number that a spreadsheet gives to that line.
    titles: list[int]  # The numbers of the rows above it that hold something.
    header: list[str]  # Its cells as they are written.
    columns: list[str]


def start_of(lines: list[str]) -> Start:
    """Takes the first lines of a file. Raises Unreadable if they are no table."""
    declared = re.fullmatch(rf'"?sep=([{SEPARATORS}])"?[{SEPARATORS}\s]*', lines[0], re.IGNORECASE)
    hidden = 1 if declared else 0  # Spreadsheets do not show this line.
    lines = lines[hidden:]
    separator, line = _first_row(lines, declared[1] if declared else SEPARATORS)
    first, *rest = _rows_in(lines[line:], separator)
    has_header = is_a_header(_short(first)) or not _is_data(first, rest)
    if not has_header:  # A narrower row above may be a message too, so it is read like the others.
        line = next(n for n, one in enumerate(lines) if len(next(_rows_in([one], separator), [])) > 1)
    header = next(csv.reader([lines[line]], delimiter=separator, skipinitialspace=True)) if has_header else []
    columns = _named(header) if header else _named([""] * max(map(len, [first, *rest])))
    titles = [number for number, above in enumerate(lines[:line], 1) if above.strip(f'{SEPARATORS}" ')]
    return Start(separator, hidden + line, line + 1, titles, header, columns)


def _first_row(lines: list[str], separators: str) -> tuple[str, int]:
    """The separator and the line of a known header, or else of the first row that is as wide as those below it."""
    best: dict[str, tuple[float, int]] = {}
    for line, separator in itertools.product(range(min(len(lines), HEADER_WITHIN)), separators):
        cells = next(_rows_in(lines[line : line + 1], separator), [])
        # Within a table, a row may happen to hold such words as "session" and "text".
        if is_a_header(_short(cells)) and not (separator in best and any(map(looks_like_a_value, cells))):
            return separator, line
        if separator not in best and len(cells) > 1 and (rows := list(_rows_in(lines[line:], separator))[1:]):
            fitting = sum(len(cells) / 2 <= len(row) <= len(cells) and len(row) > 1 for row in rows) / len(rows)
            if fitting >= 0.5:
                cuts_json = any(cell.count("{") != cell.count("}") for cell in cells)
                best[separator] = (fitting * (1 if cuts_json else min(len(cells), 4)), -line)
    if not best:
        raise Unreadable("table_unknown")
    separator = max(sorted(best, key=separators.index), key=best.__getitem__)
    return separator, -best[separator][1]


def _rows_in(lines: list[str], separator: str) -> Iterator[list[str]]:
    """The first rows that hold something, without the empty cells at their ends."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in itertools.islice((row for row in rows if "".join(row).strip()), COMPARED_ROWS):
        while not row[-1].strip():
            row.pop()
        yield row


def _short(cells: list[str]) -> list[str]:
    """The cells, if they are short and plain enough to be a header."""
    return [] if any(len(cell) > LONGEST_COLUMN_NAME or "{" in cell for cell in cells) else cells


def _is_data(first: list[str], rest: list[list[str]]) -> bool:
    """Whether the first row is like the others. The owner sees the result, and can say that a header is data."""
    others = [row for row in rest if row != first]
    for place, cell in enumerate(first):
        below = [row[place] for row in others if len(row) > place]
        if cell.strip() and (cell in below or looks_like_a_value(cell) or not _short([cell])):
            return True
        if below and all(one.strip().lower() in ROLES for one in (cell, *below)):
            return True
    return False


def _named(header: list[str]) -> list[str]:
    """Give each column a name of its own. One that has none is called by its place."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = as_name(cell) or f"#{place}"
        names[f"{name} ({place})" if name in names else name] = None
    return list(names)
