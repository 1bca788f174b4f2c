"""Tables without lines, which show only in how phrases stand under each other."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from apps.knowledge.formats.grids import Cell, GridRow
from apps.knowledge.formats.passages import Block
from apps.knowledge.formats.pdf.phrases import Phrase, lines_of, unwrapped, wraps
from apps.knowledge.formats.pdf.ruled import Grid

WIDEST_ROW_GAP = 4.0  # A multiple of the font size, between baselines.
MARGIN_LINES = 2  # In a header or footer.
LONGEST_BAND = 60  # In characters: a line across a table that names a section of it.

Line = list[Phrase]
Span = tuple[float, float]

_ITEM_MARK = re.compile(r"[^\w\s☐☒]|o|\[symbol\]|\(?(\d{1,3}\.)*\w{1,4}[.)]|\d{1,3}(\.\d{1,3})+")


def aligned_tables(phrases: list[Phrase], page: int) -> Iterator[tuple[Grid, list[Phrase]]]:
    """Yield each table with its phrases."""
    lines, start, free = lines_of(phrases), 0, 0
    while start < len(lines):
        end = _end_of_table(lines, start) if _has_cells(lines[start]) else start
        if (region := lines[start:end]) and (len(region) > 1 or _may_be_a_last_row(lines, start)):
            columns = _without_strays(_columns(region), region)
            if start > free and _is_top_of_headings(lines[start - 1], region):
                region.insert(0, lines[start - 1])
            free = end
            found = [phrase for line in region for phrase in line]
            if len(columns) > 1 and not _is_loose_prose(region):
                rows = [_grid_row(row, columns, page) for row in _rows(region, columns)]
                yield Grid(rows, columns), found
        start = max(end, start + 1)


def overlapped(columns: list[Span], left: float, right: float) -> list[int]:
    return [at for at, column in enumerate(columns) if column[0] < right and left < column[1]]


def _has_cells(line: Line) -> bool:
    return len(line) > 2 or (len(line) == 2 and not _ITEM_MARK.fullmatch(line[0].text))


def _may_be_a_last_row(lines: list[Line], at: int) -> bool:
    """Or a first one: only a table that a page break cuts has a row by itself."""
    is_prose = any(wraps(above[0], below[0]) for above, below in pairwise(lines[max(at - 1, 0) : at + 2]))
    return not is_prose and not MARGIN_LINES < at < len(lines) - 1 - MARGIN_LINES


def _is_loose_prose(region: list[Line]) -> bool:
    """A justified line may have a wide gap after a full stop, but such gaps do not stand under each other."""
    if all(len(phrase.text) <= LONGEST_BAND for line in region for phrase in line):
        return False
    cells = [phrase for line in region for phrase in line[1:]]
    figures = [phrase for phrase in cells if any(map(str.isdigit, phrase.text[-4:]))]
    edges = ([one.left for one in cells], [one.x for one in cells], [one.right for one in figures])
    return not any(second - first < 1 for places in edges for first, second in pairwise(sorted(places)))


def _is_top_of_headings(line: Line, region: list[Line]) -> bool:
    """A heading that wraps, or that stands over several columns, starts above the others."""
    phrase, first = line[0], region[0][0]
    is_close = len(line) == 1 and first.baseline - phrase.baseline < 2 * phrase.size
    return is_close and first.order < phrase.order < max(one.order for one in region[-1])


def _end_of_table(lines: list[Line], start: int) -> int:
    end, columns, widest = start + 1, _columns(lines[start : start + 1]), 0.0
    for at in range(start + 1, len(lines)):
        line, first = lines[at], lines[at][0]
        gap = (first.baseline - lines[at - 1][0].baseline) / first.size
        if gap > WIDEST_ROW_GAP or (end - start > 2 and gap > 1.9 * widest and not _has_figures(line)):
            break
        crosses = any(len(overlapped(columns, one.left, one.right)) > 1 for one in line)
        if len(line) > 1:
            if crosses and end - start > 2 and not (at == end and _has_figures(line)):
                break
            if at > end and not _has_figures(line) and _has_figures(lines[end - 1]):
                break  # A title, and then the headings of another table.
            end, columns, widest = at + 1, _columns(lines[start : at + 1]), max(widest, gap)
        elif not crosses and at == end and _is_in_a_cell(first, lines[start:at], columns):
            end = at + 1
        elif at - end > 1 or (crosses and len(first.text) > LONGEST_BAND):
            break
    return end


def _has_figures(line: Line) -> bool:
    return any(sign.isdigit() for phrase in line[1:] for sign in phrase.text)


def _is_in_a_cell(phrase: Phrase, above: list[Line], columns: list[Span]) -> bool:
    is_close = phrase.baseline - above[-1][0].baseline < 1.6 * phrase.size
    is_drawn_within = phrase.order < max(one.order for line in above[-3:] for one in line)
    return is_drawn_within or (is_close and (phrase.text[0].islower() or phrase.left > columns[0][1]))


def _columns(region: list[Line]) -> list[Span]:
    """The fullest lines go first, so that a phrase across two columns does not make one of them."""
    columns: list[Span] = []
    for line in sorted((line for line in region if len(line) > 1), key=len, reverse=True):
        for phrase in line:
            match overlapped(columns, phrase.left, phrase.right):
                case []:
                    columns = sorted([*columns, (phrase.left, phrase.right)])
                case [at]:
                    columns[at] = min(columns[at][0], phrase.left), max(columns[at][1], phrase.right)
    return columns


def _without_strays(columns: list[Span], region: list[Line]) -> list[Span]:
    """A heading on the left of its column and figures on the right of it may not overlap at all."""
    if _has_figures(region[0]):  # It is no row of headings, as where a table goes on from the page before.
        return columns
    used = [{at for one in line for at in overlapped(columns, one.left, one.right)} for line in region]
    named, filled = used[0], set[int]().union(*used[1:])
    merged, taken = dict(enumerate(columns)), set()
    for at in named - filled:
        # One heading in the middle of two columns that have no other.
        if {at - 1, at + 1} <= filled - named and not {at - 2, at + 2} & (named - filled):
            del merged[at]
            taken.add(at)
    for at in sorted(filled - named):
        if free := [one for one in (at - 1, at + 1) if one in named - filled - taken]:
            taken.add(free[0])
            edges = (*merged.pop(at), *merged[free[0]])
            merged[free[0]] = min(edges), max(edges)
    return list(merged.values())


def _rows(region: list[Line], columns: list[Span]) -> list[Line]:
    """Join the lines of cells that wrap. A program draws a whole cell before the next one."""
    orders = [[phrase.order for phrase in line] for line in region]
    # Where a row ends, all above has been drawn and nothing below.
    ends = [max(map(max, orders[:at])) < min(map(min, orders[at:])) for at in range(1, len(region))]
    by_columns = not any(ends) and sum(len(line) > 1 for line in region) > 1 and not _is_one_row(region)
    pitch = median([below[0].baseline - above[0].baseline for above, below in pairwise(region)] or [0])
    rows = [list(region[0])]
    for (above, line), is_end in zip(pairwise(region), ends, strict=True):
        gap, first = line[0].baseline - above[0].baseline, line[0]
        runs_on = all(one.text[0].islower() for one in line) and (len(line) == 1 or first.left > columns[0][1])
        is_tight = len(line) == 1 and gap < 0.9 * pitch
        if not (is_end or by_columns) or is_tight or (runs_on and _ends_in_words(above, first)):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _is_one_row(region: list[Line]) -> bool:
    phrases = sorted((phrase for line in region for phrase in line), key=lambda one: one.order)
    return sum(wraps(*pair) for pair in pairwise(phrases)) >= len(region) - 1


def _ends_in_words(above: Line, phrase: Phrase) -> bool:
    return any(one.left < phrase.right and phrase.left < one.right and " " in one.text for one in above)


def _grid_row(phrases: Line, columns: list[Span], page: int) -> GridRow:
    covering: list[list[Phrase]] = [[] for _ in columns]
    for phrase in phrases:
        gap = sum(right <= phrase.left for _, right in columns)
        places = overlapped(columns, phrase.left, phrase.right) or range(max(gap - 1, 0), min(gap + 1, len(columns)))
        is_long_name = places[0] == 0 and len(phrases) > 1  # It only overflows the first column.
        for at in places[:1] if is_long_name else places:
            covering[at].append(phrase)
    cells = {key: Cell([Block(unwrapped(one.text for one in key), page)]) for key in map(tuple, covering)}
    return GridRow([cells[tuple(found)] if found else Cell() for found in covering], page)
