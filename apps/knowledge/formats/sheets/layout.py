"""Finding the tables on a sheet, with their titles, headers, sections and notes. Every line ends up in one of them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apps.core.text import language_of, one_line
from apps.knowledge.formats.passages import LONGEST_HEADING, Block, Row, Table, Totals
from apps.knowledge.formats.sheets import headers
from apps.knowledge.formats.sheets.lines import Line, Size

LOOK_AHEAD = 12
LONGEST_PREAMBLE = 8
DEEPEST_HEADER = 3
SECTION = {"en": "Section", "ru": "Раздел"}

_NOTE = re.compile(r"[*#`].*|.*: .*|.*\s.*\s.*[.!]|.{60,}", re.DOTALL)

Lines = Sequence[Line]


def blocks_in(lines: Lines, totals: Totals) -> Iterator[Block | Table]:
    for part in _side_by_side(lines):
        start = 0
        while start < len(part):
            first = _first_of_table(part, start)
            above = [line.text for line in part[start:first]]
            title = _title(above) if first < len(part) else ""
            yield from (Block(text) for text in above if one_line(text) not in title)
            if first == len(part):
                break
            header = _header(part, first)
            body, start = _body(part, first + len(header), header)
            notes = _notes_under(body)
            yield _table(title, header, body[: len(body) - len(notes)], totals, last=lines[-1].number)
            yield from (Block(line.text) for line in notes)


def _side_by_side(lines: Lines) -> Iterator[Lines]:
    """Splits a sheet at an empty column, unless that is only a gap inside one table."""
    used = sorted({column for line in lines if not line.is_lone for column in line.cells})
    for edge in (column for before, column in itertools.pairwise(used) if column > before + 1):
        left, right = _within(lines, range(edge)), _within(lines, range(edge, 2**31))
        if _are_apart(left, right):
            yield left
            yield from _side_by_side(right)
            return
    yield lines


def _within(lines: Lines, columns: range) -> list[Line]:
    cut = (replace(line, cells={at: text for at, text in line.cells.items() if at in columns}) for line in lines)
    return [line for line in cut if line.own]


def _are_apart(left: Lines, right: Lines) -> bool:
    one, other = ([line for line in side if not line.is_lone] for side in (left, right))
    if len(one) < 2 or len(other) < 2:
        return False
    if one[0].number != other[0].number or one[0].own[0] == other[0].own[0]:
        return True
    is_solid = other[-1].number - other[0].number == len(other) - 1 and len({len(line.own) for line in other}) == 1
    have_titles = left[0].is_lone and right[0].is_lone
    has_names = all(headers.kind_of(line.own[0]) == headers.TEXT for line in other[:LOOK_AHEAD])
    return have_titles or (
        is_solid and has_names and len(one) != len(other) and headers.contrast(*_split(other))[0] > 0
    )


def _split(lines: Lines) -> tuple[Line, Lines]:
    return lines[0], lines[1:LOOK_AHEAD]


def _below(lines: Lines, at: int) -> list[Line]:
    return [line for line in lines[at + 1 : at + 1 + LOOK_AHEAD] if not line.is_lone]


def _first_of_table(lines: Lines, start: int) -> int:
    """Skips titles, and lines such as "Date: | 1 March" that are narrower than what follows them."""
    if len({column for line in lines for column in line.cells}) == 1:
        return _first_of_list(lines)
    for at in range(start, len(lines)):
        line, below = lines[at], _below(lines, at)
        if line.is_lone:
            if line.from_left and _tops_a_header(lines, at) and min(line.cells) > min(below[0].cells):
                return at
        elif _tops_a_header(lines, at) or not _is_preamble(line, below):
            return at
    return len(lines)


def _is_preamble(first: Line, below: Lines) -> bool:
    """Whether a better header follows within a few lines."""
    for count, line in enumerate(below[:LONGEST_PREAMBLE]):
        above, rest = [first, *below[:count]], below[count + 1 :]
        differs, alike = headers.contrast(line, rest)
        widest = max(len(one.cells) for one in above)
        is_far_wider = 2 * widest <= len(line.cells) and all(headers.kind_of(one) == headers.TEXT for one in line.own)
        if not rest or alike or not (differs or is_far_wider or headers.stands_out(line, rest)):
            continue
        has_gap = line.number > above[-1].number + 1 and rest[0].number == line.number + 1
        if any(one.own[0].endswith(":") for one in above) or (has_gap and not count):
            return True
        heads_more = is_far_wider or differs > headers.contrast(first, rest)[0]
        if widest < len(line.cells) and heads_more and not has_gap:
            return True
    return False


def _first_of_list(lines: Lines) -> int:
    """A single column is a table if it is a list of short items, and otherwise text."""
    if len(lines) < 3 or 2 * sum(bool(_NOTE.fullmatch(line.text)) for line in lines) > len(lines):
        return len(lines)
    return int(lines[1].number > lines[0].number + 1 and lines[2].number == lines[1].number + 1)


def _tops_a_header(lines: Lines, at: int) -> bool:
    if at + 1 == len(lines) or lines[at].own[0].endswith(":"):
        return False
    upper, lower = lines[at], lines[at + 1]
    # The two rows of a header share the naming: the lower one leaves a column to the upper, or lies under a merge.
    is_shared = upper.from_left or upper.cells.keys() - lower.cells.keys()
    return bool(is_shared) and headers.continues_header(upper, lower, _below(lines, at + 1))


def _header(lines: Lines, first: int) -> Lines:
    last = first
    while last - first + 1 < DEEPEST_HEADER and _tops_a_header(lines, last):
        last += 1
    if last + 1 < len(lines) and headers.gives_units(lines[last + 1], _below(lines, last + 1)):
        last += 1
    below = _below(lines, first) or lines[first + 1 : first + LOOK_AHEAD]
    return lines[first : last + 1] if last > first or headers.is_header(lines[first], below) else []


def _body(lines: Lines, start: int, header: Lines) -> tuple[list[Line], int]:
    """The table's lines, without repeats of its header, and where the next table or its title starts."""
    body, repeats = list[Line](), [line.cells for line in header]
    last_row, has_gap = start - 1, False
    for at in range(start, len(lines)):
        line = lines[at]
        has_gap |= at > 0 and line.number > lines[at - 1].number + 1
        if line.cells in repeats:
            last_row, has_gap = at, False
            continue
        if not line.is_lone:
            is_set_off = has_gap or at > last_row + 1
            if is_set_off and last_row >= start and _starts_another(lines, at, header or body[:1], has_gap=has_gap):
                title = _title_start(lines, last_row + 1, at)
                return body[: len(body) - (at - title)], title
            last_row, has_gap = at, False
        body.append(line)
    return body, len(lines)


def _title_start(lines: Lines, first: int, end: int) -> int:
    """Of the lone lines between two tables, those after the last gap but one belong to the second."""
    gaps = [at for at in range(first, end) if lines[at].number > lines[at - 1].number + 1]
    return gaps[-1] if gaps else max(first, end - 1)


def _starts_another(lines: Lines, at: int, header: Lines, *, has_gap: bool) -> bool:
    line, below = lines[at], _below(lines, at)
    if not below or line.from_above or any(headers.kind_of(cell) != headers.TEXT for cell in line.own[:1]):
        return False
    # Only the rows up to the next gap are its own, since yet another table may follow.
    own = [one for step, one in enumerate(below) if one.number == below[0].number + step]
    differs, alike = headers.contrast(line, own)
    if alike:
        return False
    shares_a_name = any(one.cells.get(column) == cell for one in header for column, cell in line.cells.items())
    is_all_text = all(headers.kind_of(cell) == headers.TEXT for cell in line.own)
    if shares_a_name or (is_all_text and headers.stands_out(line, own)):
        return True
    above = [one for one in lines[max(at - LOOK_AHEAD, 0) : at] if not one.is_lone and one not in header]
    if any(one.cells.get(column) == cell for one in (*above, *own) for column, cell in line.cells.items()):
        return False  # Headings do not recur among the values of their columns.
    ends_values = is_all_text and headers.contrast(line, above)[0] > 0 and not headers.contrast(own[0], above)[1]
    columns = {column for one in header for column in one.cells}
    is_wider = is_all_text and line.cells.keys() > columns
    return has_gap and bool(differs or ends_values or is_wider)


def _notes_under(body: Lines) -> Lines:
    """The lone lines at the end, from the first that does not look like a row whose other cells are blank."""
    first = len(body)
    while first and body[first - 1].is_lone:
        first -= 1
    has_rows, gaps_matter = first > 0, _gaps_matter(body[:first])
    for at in range(first, len(body)) if has_rows else ():
        line = body[at]
        is_set_off = gaps_matter and line.number > body[at - 1].number + 1
        is_value = headers.kind_of(line.text) != headers.TEXT and min(line.cells) > min(body[first - 1].cells)
        if not is_value and (is_set_off or line.from_left or _NOTE.fullmatch(line.text)):
            return body[at:]
    return []


def _gaps_matter(body: Lines) -> bool:
    """Some programs leave an empty row after each row."""
    pairs = [(one, other) for one, other in itertools.pairwise(body) if not (one.is_lone or other.is_lone)]
    return 2 * sum(other.number > one.number + 1 for one, other in pairs) <= len(pairs)


def _sections(body: Lines) -> set[int]:
    """The numbers of the lines that name the rows below them. Other lone lines are rows with blank cells."""
    last_row = max((line.number for line in body if not line.is_lone), default=-1)
    lone = [
        (line, at > 0 and line.number > body[at - 1].number + 1)
        for at, line in enumerate(body)
        if line.is_lone and line.number < last_row and not line.from_above and headers.kind_of(line.text) == "text"
    ]
    if styled := {line.number for line, _ in lone if line.from_left or line.is_bold}:
        return styled
    gaps_matter = _gaps_matter(body)
    capitals_matter = not any(line.own[0].isupper() for line in body[:LOOK_AHEAD] if not line.is_lone)
    marked = {
        line.number
        for line, has_gap in lone
        if (has_gap and gaps_matter) or line.text.endswith(":") or (capitals_matter and line.text.isupper())
    }
    if len(lone) > 1 and lone[0][0] is body[0]:
        plain = {line.number for line, _ in lone if line.cells.keys() == body[0].cells.keys()}
        return marked | {body[0].number} if marked else plain
    return marked


def _table(title: str, header: Lines, body: Lines, totals: Totals, *, last: int) -> Table:
    sections = _sections(body)
    columns = sorted({column for line in (*header, *body) if line.number not in sections for column in line.cells})
    # A column that only continues merged cells, as in the narrow grids of accounting programs, would repeat them.
    own = {at for line in (*header, *body) if line.number not in sections for at in line.cells.keys() - line.from_left}
    columns = [column for column in columns if column in own]
    headings = headers.headings_of(header, columns)
    if sections and headings:
        headings.append(SECTION[language_of(" ".join(headings))])

    def rows() -> Iterator[Row]:
        path, size = list[str](), Size()
        for are_sections, lines in itertools.groupby(body, lambda line: line.number in sections):
            if are_sections:  # Several in a row are levels. Fewer replace the innermost ones.
                names = [line.text.removesuffix(":") for line in lines]
                path = [*path[: -len(names)], *names]
                continue
            for line in lines:
                totals.share_read = line.number / (last + 1)
                size.add(len(columns))
                yield Row([*(line.cells.get(column, "") for column in columns), *[" › ".join(path)] * bool(sections)])

    return Table(headings, rows(), title)


def _title(above: list[str]) -> str:
    """It goes with every passage of the table, so that "Prices in euros" holds for the last row too."""
    kept = list[str]()
    for text in map(one_line, above):
        if len(" › ".join([*kept, text])) <= LONGEST_HEADING:
            kept.append(text)
    return " › ".join(kept)
