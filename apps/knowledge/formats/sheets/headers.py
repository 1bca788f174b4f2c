"""Telling a table's header from its rows, by what kinds of values stand in each column."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from apps.knowledge.formats.sheets.lines import Line
from apps.tables.values import bare, moment_in, number_in

TEXT = "text"

_CONTACT = re.compile(r"\S+@\S+\.\w+|https?://\S+|\+?\d[\d ()-]{8,}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORDS_FOR_A_PRICE = re.compile("free|on request|бесплатно|по запросу|договорная", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[]?(?:[-$€£₽%]|usd|eur|gbp|rub|kg|g|mg|ml|l|c?m|mm|km|pcs|min|h|руб|р|шт|кг|г|мг|мл|л|с?м|мм|км|мин|ч)\.?[)\]]?",
    re.IGNORECASE,
)
_IN_PLACE_OF_A_NUMBER = re.compile(
    r"\W*(?:|n/?a|tb[acd]|no|none|нет\b.*|#.*|\[formula.*)\W*"
    r"|(?:.* )?(?:free|request|call|ask|varies|sold out|of stock|included)(?: us| .* price)?\W*"
    r"|.*(?:бесплатно|запросу|договорн|договор[её]нност|уточн|под заказ|индивидуальн).*",
    re.IGNORECASE,
)


def kind_of(cell: str) -> str:
    if moment_in(cell):
        return "moment"
    if _CONTACT.fullmatch(cell) and not cell.replace(" ", "").isdigit():
        return "contact"
    if number := number_in(cell):
        # "5 kg" can head a column of prices, while "$5" belongs among them.
        return f"number {number.unit}" if number.unit[:1].isalpha() else "number"
    return TEXT


def contrast(line: Line, below: Sequence[Line]) -> tuple[int, int]:
    """Of the columns that hold values below: in how many the line differs from them, and in how many it is alike."""
    years = [int(cell) for cell in line.own if _YEAR.fullmatch(cell)]
    are_years = len(years) > 1 and all(abs(one - other) == 1 for one, other in itertools.pairwise(years))
    differs = alike = 0
    for column, cell in line.cells.items():
        cells = [one.cells[column] for one in below if column in one.cells]
        kinds = Counter(kind_of(text) for text in cells if not _IN_PLACE_OF_A_NUMBER.fullmatch(bare(text)))
        if not kinds or 2 * kinds[TEXT] > kinds.total() or _IN_PLACE_OF_A_NUMBER.fullmatch(bare(cell)):
            continue
        if (kind := kind_of(cell)) == TEXT or kind not in kinds or (are_years and _YEAR.fullmatch(cell)):
            differs += 1
        else:
            alike += 1
    return differs, alike


def stands_out(line: Line, below: Sequence[Line]) -> bool:
    return line.is_bold and bool(below) and not below[-1].is_bold


def is_header(line: Line, below: Sequence[Line]) -> bool:
    """For a table's first line, which is a header unless it reads like the rows below it."""
    if not below:
        return all(kind_of(cell) == TEXT for cell in line.own)
    differs, alike = contrast(line, below)
    alike += not differs and any(_WORDS_FOR_A_PRICE.fullmatch(cell) for cell in line.own[1:])
    has_blank_corner = all(min(one.cells) < min(line.cells) for one in below)
    return not alike or differs >= alike or has_blank_corner or stands_out(line, below)


def continues_header(upper: Line, line: Line, below: Sequence[Line]) -> bool:
    """Whether the line names the parts of a heading that spans several columns."""
    if not below or line.is_lone:
        return False
    spanned = [column for column in line.cells if column in upper.from_left or column not in upper.cells]
    if not any(column > min(upper.cells) for column in spanned):
        return False
    if line.from_above:
        return True
    differs, alike = contrast(line, below)
    return (differs > 0 and not alike) or stands_out(line, below) or (not alike and min(line.cells) > min(upper.cells))


def gives_units(line: Line, below: Sequence[Line]) -> bool:
    """For the line under a header. It names no row, and has only the likes of "kg" or "$"."""
    has_no_name = bool(below) and min(line.cells) > min(below[0].cells)
    return has_no_name and all(_UNIT.fullmatch(cell) for cell in line.cells.values())


def headings_of(header: Sequence[Line], columns: Sequence[int]) -> list[str]:
    """One name for each column, such as "Price, Small". Without merged cells, a heading spans the blanks after it."""
    names: dict[int, list[str]] = {column: [] for column in columns}
    for line in header:
        last = ""
        for column in columns:
            spans = line is not header[-1] and not line.from_left and column in header[-1].cells
            last = line.cells.get(column, last if spans else "")
            names[column] += [last] * bool(last.strip("-"))
    return [", ".join(dict.fromkeys(parts)) for parts in names.values()] if header else []
