"""The rows of a table that a database tool or a spreadsheet saved as text."""

import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator

from apps.core.sandbox import Unreadable
from apps.imports.readers.bounds import LONGEST_VALUE, bounded_lines
from apps.imports.readers.csv_start import Start, start_of
from apps.imports.readers.left_out import Cause
from apps.imports.readers.mapping import Json, Table
from apps.imports.readers.texts import Text

_CONTROLS = {"\\": "\\", "n": "\n", "r": "\r", "t": "\t", "N": ""}
_COPY_ESCAPE = re.compile(r"\\([\\nrtN])")
_END = "\uffff"
_RULE = re.compile(r"[-+=:|`\s]*")
_ROW_COUNT = re.compile(r"\(\d+ \w+\)|(?i:total|итого|всего)[^\d{]{0,20}\d[\d\s.,]*")


def csv_table(text: Text) -> Table:
    csv.field_size_limit(LONGEST_VALUE)
    escape = next((mark for mark in "'\\" if re.search(f'(?<!")"[{{[]{re.escape(mark)}"', text.head)), "")
    lines = text.head.replace("\x1a", "").split("\n")
    start = start_of(list(_with_doubled_quotes(lines, escape)) if escape else lines)
    return Table(
        start.columns,
        functools.partial(_rows, text, start, escape),
        has_names=bool(start.header),
        has_header_row=bool(start.header),
    )


def _rows(text: Text, start: Start, escape: str, header_is_data: bool) -> Iterator[tuple[int, Json | Cause]]:
    """Yield each row with the number that a spreadsheet gives it."""
    yield from ((number, Cause.NOT_DATA) for number in start.titles)
    width, header = len(start.columns), [] if header_is_data else start.header
    for number, cells in _records(text, start, escape):
        if number == start.row and header:
            continue
        if not (joined := "".join(cells).strip()):
            continue
        is_a_count = _ROW_COUNT.fullmatch(joined) and sum(bool(cell.strip()) for cell in cells) < 3
        if is_a_count or cells == header or _RULE.fullmatch(joined):
            yield number, Cause.NOT_DATA
        elif any(cell.strip() for cell in cells[width:]):
            yield number, Cause.BAD_ROW
        else:
            yield number, dict(zip(start.columns, cells, strict=False))


def _records(text: Text, start: Start, escape: str) -> Iterator[tuple[int, list[str]]]:
    """A quote that is left open swallows the rows after it. They cannot be counted, so the file is refused."""
    is_from_copy = start.separator == "\t" and not start.header and _is_from_copy(text.head)
    number, taken = start.row, list[str]()
    padding = re.compile(f'" +(?=[{start.separator}]|$)')

    def noted(line: str) -> str:
        taken.append(line)
        return line

    with text.open() as file:
        lines: Iterable[str] = (line.rstrip("\x1a") for line in itertools.islice(bounded_lines(file), start.line, None))
        lines = _with_doubled_quotes(lines, escape) if escape else lines
        lines = map(_quoted_and_unescaped, lines) if is_from_copy else lines
        reader = functools.partial(csv.reader, delimiter=start.separator, skipinitialspace=True)
        try:
            for cells in reader(map(noted, itertools.chain(lines, [_END]))):
                if cells == [_END]:
                    return
                if len(taken) > 1:  # Read strictly, it fails unless its quotes close where a cell ends.
                    next(reader((padding.sub('"', line) for line in taken), strict=True))
                yield number, cells
                number += 1
                taken.clear()
        except csv.Error:
            pass
    raise Unreadable("table_open_quote", f"(#{number})")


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
