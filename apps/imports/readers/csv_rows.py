"""The rows of a table that a database tool or a spreadsheet saved as text."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from apps.core.sandbox import Unreadable
from apps.imports.readers.bounds import LONGEST_VALUE, bounded_lines
from apps.imports.readers.columns import BOTS_ROLES, UNSEEN_ROLES, USERS_ROLES, columns_in, kind_of
from apps.imports.readers.texts import Text

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # Lines.

_CONTROLS = {"\\": "\\", "n": "\n", "r": "\r", "t": "\t", "N": ""}
_COPY_ESCAPE = re.compile(r"\\([\\nrtN])")
_END = "\uffff"
_NOT_A_ROW = re.compile(
    r"[-+=|\s]*|\(\d+ \w+\)|(?i:total|итого|всего)[^\d{]{0,20}\d+\s*"
)  # Separator lines and row counts.


def csv_rows(text: Text) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row with its line number."""
    csv.field_size_limit(LONGEST_VALUE)
    skipped, separator, header = _layout_of(head := text.head)
    escape = next((mark for mark in "'\\" if re.search(f'(?<!")"[{{[]{re.escape(mark)}"', head)), "")
    with text.open() as file:
        lines: Iterable[str] = (line.rstrip("\x1a") for line in itertools.islice(bounded_lines(file), skipped, None))
        lines = _with_doubled_quotes(lines, escape) if escape else lines
        if separator == "\t" and not skipped and _is_from_copy(head):
            lines = map(_quoted_and_unescaped, lines)
        reader = csv.reader(itertools.chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
        number = skipped + 1
        try:
            for cells in reader:
                if cells == [_END]:
                    return
                if any(cell.strip() for cell in cells[len(header) :]) or _END in "".join(cells[-1:]):
                    break
                if cells != header and not _NOT_A_ROW.fullmatch("".join(cells)):
                    yield number, dict(zip(header, cells, strict=False))
                number = skipped + reader.line_num + 1
        except csv.Error:
            pass
    raise Unreadable("table_bad_row", f"(#{number})")


def _layout_of(head: str) -> tuple[int, str, list[str]]:
    """How many lines come before the rows, the separator, and the columns."""
    lines = head.split("\n")[:HEADER_WITHIN]
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if header := _header_for(cells):
                return number, separator, header
            if all(len(cell) < 64 for cell in cells) and kind_of(columns_in(cells)):
                return number + 1, separator, cells
    raise Unreadable("table_columns")


def _header_for(cells: list[str]) -> list[str]:
    """Guess the column names from a row of a table that has no header. Empty if the row does not fit."""
    for place, cell in enumerate(cells[1:3], 1):
        before = ["id", "session_id"][-place:]
        if re.match(r"""\s*\{.*(type|content)['\\]?"+\s*:""", cell):
            return [*before, "message", "created_at"]
        if cell.strip().lower() in BOTS_ROLES | USERS_ROLES | UNSEEN_ROLES and len(cells) > place + 1:
            return [*before, "role", "content", "created_at", "metadata"]
    return []


def _is_from_copy(head: str) -> bool:
    """Whether this is Postgres's COPY text format, which has no quoting and only a few backslash escapes."""
    return "\\" in head and not re.search(r'\t"|\\.', _COPY_ESCAPE.sub("", head))


def _quoted_and_unescaped(line: str) -> str:
    cells = (_COPY_ESCAPE.sub(lambda found: _CONTROLS[found[1]], cell) for cell in line.rstrip("\n").split("\t"))
    return "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"


def _with_doubled_quotes(lines: Iterable[str], escape: str) -> Iterator[str]:
    """Convert escaped quotes to standard CSV. pgAdmin escapes them with an apostrophe, and MySQL with a backslash."""
    inside = False

    def standard(found: re.Match[str]) -> str:
        nonlocal inside
        if inside and len(found[0]) == 2:
            return '""' if found[0][1] == '"' else escape
        inside ^= found[0].endswith('"')
        return found[0]

    marks = re.compile(f'{re.escape(escape)}["{re.escape(escape)}]|"')
    return (marks.sub(standard, line) for line in lines)
