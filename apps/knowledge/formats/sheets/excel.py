"""XLSX. openpyxl gives either formulas or their stored values, so a workbook is read twice."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils.escape import unescape

from apps.core.archives import refuse_bomb
from apps.core.sandbox import Unreadable
from apps.knowledge.formats import marks
from apps.knowledge.formats.passages import Block, Table, Totals
from apps.knowledge.formats.sheets.layout import blocks_in
from apps.knowledge.formats.sheets.lines import MOST_CELLS, Line, Size
from apps.knowledge.formats.sheets.number_formats import shown

MOST_UNPACKED = 200 * 1024 * 1024
NO_VALUE = "[formula with no saved value]"

_STRINGS = "xl/sharedStrings.xml"
_UNNAMED = re.compile(r"(?:sheet|лист|tdsheet) ?\d*", re.IGNORECASE)
_LINK = re.compile(r'=HYPERLINK\("([^"]+)"\s*(?:[,;]\s*(?:"([^"]*)"\s*\)$)?|\)$)', re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?|mailto|tel):", re.IGNORECASE)
_THREAD = re.compile(r"\A\[[^]]*].*?linkid=870924\s*\w+:", re.DOTALL)  # Excel's advice, above a threaded comment.
_SCRIPTS = {"superscript": "raised", "subscript": "lowered"}
_DRAWING = re.compile(rb"<(?:\w+:)?(?:pic|graphicFrame|txBody)[ >]")

Values = dict[int, dict[int, Any]]  # By row and column.


def excel_blocks(path: Path, totals: Totals) -> Iterator[Block | Table]:
    with zipfile.ZipFile(path) as archive:
        refuse_bomb(archive.infolist())
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise Unreadable("sheet_too_large")
        drawings = [name for name in archive.namelist() if re.fullmatch(r"xl/drawings/[^/]+\.xml", name)]
        totals.omitted["drawings"] += sum(len(_DRAWING.findall(archive.read(name))) for name in drawings)
        is_uncomputed = re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml"))
        content = _repaired(archive) or io.BytesIO(path.read_bytes())
    values = _stored_values(content)
    book = openpyxl.load_workbook(content, rich_text=True, keep_links=False)
    if is_uncomputed:
        _drop_placeholders(book, values)
    sheets, size = [], Size()
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheets += [(sheet.title, lines)] if (lines := _lines(sheet, values[sheet.title], totals, size)) else []
        else:
            totals.omitted["sheets"] += bool(values[sheet.title])
    if not sheets and (totals.omitted["sheets"] or totals.omitted["rows"] or totals.omitted["columns"]):
        raise Unreadable("sheet_hidden")
    del book, values
    for name, lines in sheets:
        is_named = len(sheets) > 1 or not _UNNAMED.fullmatch(name)
        yield from [Block(name, level=1)] * is_named
        yield from blocks_in(lines, totals)


def _repaired(archive: zipfile.ZipFile) -> io.BytesIO | None:
    """1C spells the name of the shared strings with a capital, which Excel forgives and openpyxl does not."""
    if not any(name != _STRINGS and name.lower() == _STRINGS.lower() for name in archive.namelist()):
        return None
    with zipfile.ZipFile(repaired := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            for spelling in {name, _STRINGS} if name.lower() == _STRINGS.lower() else {name}:
                with archive.open(name) as source, copy.open(spelling, "w") as target:
                    shutil.copyfileobj(source, target)
    return repaired


def _stored_values(content: io.BytesIO) -> dict[str, Values]:
    """Streams the cells, so that a workbook over the limits is refused before it is loaded whole."""
    book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    found, size, formatted = defaultdict[str, Values](dict), Size(), 0
    sheet: Any
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs declare them wrongly.
        for number, row in enumerate(sheet.iter_rows(), 1):
            # A formula whose result is empty text has that type and no value.
            cells = {one.column: "" if one.data_type == "str" else one.value for one in row if one is not EMPTY_CELL}
            size.add(sum(value is not None for value in cells.values()))
            if (formatted := formatted + len(cells)) > 1.2 * MOST_CELLS:  # Blank ones take as much memory.
                raise Unreadable("sheet_too_large")
            if cells:
                found[sheet.title][number] = cells
    return found


def _drop_placeholders(book: Any, values: dict[str, Values]) -> None:
    """Programs that cannot calculate save 0 as the result of every formula, and ask Excel to calculate on opening."""
    formulas = [
        (cells, column)
        for sheet in book.worksheets
        for row, cells in values[sheet.title].items()
        for column in cells
        if sheet.cell(row, column).data_type == "f"
    ]
    if not any(cells[column] for cells, column in formulas):
        for cells, column in formulas:
            cells[column] = None if cells[column] == 0 else cells[column]


def _lines(sheet: Any, values: Values, totals: Totals, size: Size) -> list[Line]:
    texts, bold = defaultdict[int, dict[int, str]](dict), defaultdict[int, dict[int, bool]](dict)
    fonts: dict[int, tuple[bool, bool]] = {}
    for row, cells in values.items():
        for column, value in cells.items():
            if (cell := sheet.cell(row, column)).value is None and not cell.comment:
                continue
            if (style := cell.style_id) not in fonts:  # Looking a font up is slow.
                fonts[style] = (bool(cell.font.b), bool(cell.font.strike))
            if text := _text(cell, value, is_struck=fonts[style][1]):
                texts[row][column], bold[row][column] = text, fonts[style][0]
    from_left, from_above = _spread_merged(sheet, texts)
    rows, columns = _hidden(sheet)
    totals.omitted["rows"] += len(rows & texts.keys())
    totals.omitted["columns"] += len(columns & {column for cells in texts.values() for column in cells})
    lines = []
    for number, row in enumerate((row for row in range(1, max(texts, default=0) + 1) if row not in rows), 1):
        if visible := {column: text for column, text in sorted(texts.get(row, {}).items()) if column not in columns}:
            size.add(len(visible))
            totals.omitted["formulas"] += sum(text.startswith(NO_VALUE) for text in visible.values())
            # A merged cell that starts in a hidden column still shows in the others.
            left = frozenset(at for at, start in from_left[row].items() if not columns.issuperset(range(start, at)))
            is_bold = all(bold[row].get(column, True) for column in visible) and bool(bold[row])
            lines.append(Line(visible, number, left, frozenset(from_above[row]), is_bold))
    return lines


def _text(cell: Any, value: Any, *, is_struck: bool) -> str:
    link = cell.hyperlink and "#".join(filter(None, (cell.hyperlink.target, cell.hyperlink.location)))
    if cell.data_type == "f" and (formula := _LINK.match(str(cell.value))):
        link, value = formula[1], value or formula[2] or formula[1]
    if isinstance(cell.value, CellRichText):
        text = marks.joined(_run(run, is_struck=is_struck) for run in cell.value)
    elif value is None:
        text = NO_VALUE * (cell.data_type == "f")
    else:
        text = marks.marked(shown(value, cell.number_format), "struck" * is_struck)
    text = unescape(text).replace("\r", "").strip() if "_x" in text else text.strip()
    if link and _ADDRESS.match(link):
        text += marks.address_after(text, link)
    if cell.comment and (note := " ".join(_THREAD.sub("", cell.comment.text).split())):
        text += f" [note: {note}]"
    return text.strip()


def _run(run: TextBlock | str, *, is_struck: bool) -> tuple[str, str]:
    """Its text and its mark. A run without a font has the cell's."""
    if isinstance(run, str) or not run.font:
        return str(run), "struck" * is_struck
    return run.text, "struck" if run.font.strike else _SCRIPTS.get(run.font.vertAlign or "", "")


def _spread_merged(sheet: Any, texts: dict[int, dict[int, str]]) -> tuple[dict[int, dict[int, int]], Values]:
    """Copies merged cells' texts. Returns, by row, the columns filled from the left and those filled from above."""
    from_left, from_above = defaultdict[int, dict[int, int]](dict), defaultdict[int, dict[int, int]](dict)
    for merged in sheet.merged_cells.ranges:
        if not (text := texts.get(merged.min_row, {}).get(merged.min_col)):
            continue
        rows = range(merged.min_row, merged.max_row + 1)
        # A title that is merged over several whole rows is said once.
        has_neighbours = any(len(texts.get(row, ())) > (row == merged.min_row) for row in rows)
        for row in rows if has_neighbours else rows[:1]:
            for column in range(merged.min_col, min(merged.max_col, merged.min_col + 100) + 1):
                texts[row][column] = text
                if column > merged.min_col:
                    from_left[row][column] = merged.min_col
                if row > merged.min_row:
                    from_above[row][column] = merged.min_row
    return from_left, from_above


def _hidden(sheet: Any) -> tuple[set[int], set[int]]:
    """The hidden rows and columns. One record can stand for a range of columns, and no size at all hides too."""
    rows = {row for row, one in sheet.row_dimensions.items() if one.hidden or one.height == 0}
    ranges = [one for one in sheet.column_dimensions.values() if one.hidden or one.width == 0]
    return rows, {column for one in ranges for column in range(one.min, one.max + 1)}
