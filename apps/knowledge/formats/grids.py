"""From a table as it is drawn, with merged cells and several rows of headings, to headings and rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from apps.core.text import one_line
from apps.knowledge.formats.passages import LONGEST, LONGEST_HEADING, Block, Row, Table

MOST_COLUMNS = 1000
MOST_HEADING_ROWS = 4

_AMOUNT = re.compile(r"[^\w\s]?\s?(?!(19|20)\d\d$)\d[\d\s.,]*[^\w\s]?")  # A year is more likely a heading.


@dataclass(eq=False)
class Cell:
    """A merged cell is one object, which stands in every place that it covers."""

    blocks: list[Block | Table] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return flattened(self.blocks)


@dataclass
class GridRow:
    cells: list[Cell]
    page: int | None = None
    is_heading: bool | None = None  # None if the file does not say.


def flattened(blocks: Sequence[Block | Table]) -> str:
    lines = (line for block in blocks for line in (_lines(block) if isinstance(block, Table) else [block.text]))
    return "\n".join(line.strip() for line in lines if line.strip())


def blocks_of(grid: list[GridRow], title: str = "") -> list[Block | Table]:
    """The table, or the content of its cells if it only lays out a page."""
    rows = [row for row in grid if any(cell.text for cell in row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    if _is_layout(rows):
        return [Block(title, rows[0].page if rows else None), *contents_of(rows)]
    titles = [title]
    while _is_band(rows[0], width):
        titles.append(rows.pop(0).cells[0].text)
    count = _count_heading_rows(rows, width)
    names = (dict.fromkeys(row.cells[at].text for row in rows[:count] if at < len(row.cells)) for at in range(width))
    headings = [one_line(" ".join(parts)) for parts in names] if count else []
    # Printed tables repeat their headings on every page.
    repeated = [[cell.text for cell in row.cells] for row in rows[:count]]
    body = [row for row in rows[count:] if [cell.text for cell in row.cells] not in repeated]
    has_sections = len(body) > 1 and _is_band(body[0], width) and len(body[0].cells[0].text) <= LONGEST_HEADING
    if has_sections and headings:
        headings.insert(0, "")
    return [Table(headings, list(_rows(body, width, has_sections)), " ".join(titles).strip(), rows[0].page)]


def contents_of(rows: list[GridRow]) -> list[Block | Table]:
    return [block for cell in dict.fromkeys(cell for row in rows for cell in row.cells) for block in cell.blocks]


def _rows(body: list[GridRow], width: int, has_sections: bool) -> Iterator[Row]:
    """A band that opens a section, such as "Dogs", becomes the first value of each row under it."""
    section: list[str] = []
    for row, below in zip(body, [*body[1:], None], strict=False):
        texts = [cell.text for cell in row.cells]
        if not _is_band(row, width):
            yield Row([*section, *texts], row.page)
        elif has_sections and below and not _is_band(below, width) and len(texts[0]) <= LONGEST_HEADING:
            section = texts[:1]
        else:
            yield Row(texts[:1], row.page)


def _is_layout(rows: list[GridRow]) -> bool:
    if all(len(set(row.cells)) < 2 for row in rows):
        return True
    framing = [
        cell for row in rows for cell in row.cells if any(isinstance(one, Table) or one.level for one in cell.blocks)
    ]
    is_declared = any(row.is_heading for row in rows)
    return not is_declared and any(len(rows) == 1 or len(cell.text) > LONGEST for cell in framing)


def _is_band(row: GridRow, width: int) -> bool:
    return len(row.cells) == width and len(set(row.cells)) == 1


def _count_heading_rows(rows: list[GridRow], width: int) -> int:
    first = rows[0]
    if len(rows) == 1 or first.is_heading is False:
        return 0
    if not first.is_heading and width == 2 and _AMOUNT.fullmatch(first.cells[-1].text):
        return 0
    count = 1
    while count < min(MOST_HEADING_ROWS, len(rows) - 1) and not _is_band(rows[count], width):
        if not (rows[count].is_heading or _divides(rows[count - 1].cells, rows[count].cells)):
            break
        count += 1
    return count


def _divides(above: list[Cell], below: list[Cell]) -> bool:
    """Whether a row names the parts of a wide heading above it, and has nothing of its own under the others."""
    pairs = list(zip(above, below, strict=False))
    narrow = [(top, under) for top, under in pairs if above.count(top) == 1 and top.text]
    if len(set(above)) == len(above):
        return False
    if narrow:
        return all(under is top or not under.text for top, under in narrow)
    return not any(_AMOUNT.fullmatch(cell.text) for cell in below)


def _lines(table: Table) -> Iterator[str]:
    """A table inside a cell."""
    yield table.title
    for row in table.rows:
        names = [*table.headings, *[""] * len(row.cells)]
        yield ", ".join(
            f"{name}: {text}" if name else text for name, text in zip(names, row.cells, strict=False) if text
        )
