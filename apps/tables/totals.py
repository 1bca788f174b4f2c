"""Finding a table's own total rows, which a sum would otherwise count twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from apps.tables.values import bare, number_in

Cells = Sequence[str]

_WORD = r"(?:(?:grand |sub[- ]?)?totals?|sum|сумма|(?:общий |общая |промежуточный |под)?[иы]тог[ои]?|всего)"
_MAY_BE = re.compile(rf"\b{_WORD}\b", re.IGNORECASE)
_IS = re.compile(
    rf"\W*(?:{_WORD}(?:\W*|[ ,]+(?:for|due|incl|excl|with|по|за|к|с|без)\b.*|\b.*:|[:,] .*| \(.*)|итого\b.*|.* итог)",
    re.IGNORECASE,
)
_CERTAIN = re.compile(r":$|^итого\b|grand|sub", re.IGNORECASE)
_ROUNDING = Decimal("0.0001")  # Cells are stored as they are shown, so their sum can miss the total slightly.


def total_rows(rows: Sequence[Cells]) -> set[int]:
    """The positions of the totals. A doubtful one, such as "Total Care" or a bare last number, must also add up."""
    sure, doubtful = set[int](), set[int]()
    for position, cells in enumerate(rows):
        if _MAY_BE.search(" ".join(cells)):
            labels = [label for cell in cells if (label := bare(cell)) and not number_in(cell)]
            # "Total | 5W-30 oil" is a brand. A text that the row above has too is only their section or unit.
            own = {*labels[1:]} - {*labels[:1], *(rows[position - 1] if position else ())}
            is_sure = labels and _IS.fullmatch(labels[0]) and (not own or _CERTAIN.search(labels[0]))
            (sure if is_sure else doubtful).add(position)
    if len(sure) > len(rows) / 2:  # Then it is the name of something.
        sure, doubtful = set(), doubtful | sure
    if len(rows) > 2 and not rows[-1][0] and rows[-2][0]:
        doubtful.add(len(rows) - 1)
    return sure | (_adding_up(rows, sure, doubtful) if doubtful - sure else set())


def _adding_up(rows: Sequence[Cells], sure: set[int], doubtful: set[int]) -> set[int]:
    found, since = set[int](), 0
    whole, part = defaultdict[int, Decimal](Decimal), defaultdict[int, Decimal](Decimal)
    for position, cells in enumerate(rows[: max(doubtful) + 1]):
        numbers = {column: number.value for column, cell in enumerate(cells) if (number := number_in(cell))}
        sums = [whole] * (position > 1) + [part] * (since > 1)
        if position in sure or (position in doubtful and any(_match(numbers, one) for one in sums)):
            found.add(position)
            part.clear()
            since = 0
            continue
        since += 1
        for column, value in numbers.items():
            whole[column] += value
            part[column] += value
    return found


def _match(numbers: dict[int, Decimal], sums: dict[int, Decimal]) -> bool:
    equal = [value and abs(value - sums[column]) <= abs(value) * _ROUNDING for column, value in numbers.items()]
    return 2 * sum(map(bool, equal)) > len(equal)
