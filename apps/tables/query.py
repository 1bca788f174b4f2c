"""Answering a query over a whole table, in words for the model. Whatever the answer leaves out, it says."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field, field_validator
from pydantic_core import from_json

from apps.core.errors import Refusal
from apps.core.text import shorten
from apps.tables.columns import TOLD, Column, plain, tally
from apps.tables.figures import Calculation, Function
from apps.tables.filters import Condition, judge
from apps.tables.values import bare

MOST_LINES = 100
ROOM_FOR_LINES = 9000  # Characters.
LONGEST_LINE = 3000
TOTALS_TOLD = 3

Item = TypeVar("Item")


class Query(BaseModel):
    where: list[Condition] = Field([], max_length=10, description="All must hold.")
    calculate: Function | None = Field(None, description="Omit to list the rows.")
    of: str = Field("", description="The column to calculate.")
    times: str = Field("", description="A column to multiply it by.")
    group_by: str = ""
    sort_by: str = Field("", description="A column. Groups are otherwise sorted by their figure.")
    descending: bool | None = None
    limit: int = Field(20, ge=0)
    offset: int = Field(0, ge=0)

    @field_validator("where", mode="before")
    @classmethod
    def _as_a_list(cls, given: Any) -> Any:
        """Models also give one condition by itself, or the list as a string of JSON."""
        if isinstance(given, str):
            given = from_json(given)
        return [given] if isinstance(given, dict) else given


class Run:
    """One query over one table. Rows are known by their positions."""

    def __init__(self, query: Query, names: list[str], rows: list[list[str]], totals: list[list[str]]) -> None:
        self._query, self._names, self._rows, self._totals = query, names, rows, totals
        self._columns: dict[int, Column] = {}
        self._notes: list[str] = []

    def answer(self) -> str:
        query, chosen = self._query, self._filter()
        if query.of and not query.calculate:
            raise Refusal("`of` needs `calculate`.")
        lines = self._calculate(chosen) if query.calculate or query.group_by else self._list(self._sorted(chosen))
        names = (next(filter(None, self._rows[row]), "") for row in chosen)
        if struck := sum(name.startswith("[struck out: ") and not bare(name) for name in names):
            self._notes.append(f"{struck} of the matching rows are struck out, and were counted.")
        if self._totals:
            last = "; ".join(shorten(" | ".join(filter(None, cells)), 200) for cells in self._totals[-TOTALS_TOLD:])
            self._notes.append(f"The table's own total rows ({len(self._totals)}) were not counted. The last: {last}")
        guesses = [guess for column in self._columns.values() for guess in column.guesses]
        # The notes come first, so that they survive if the result has to be shortened.
        return "\n".join([f"{len(chosen)} of {len(self._rows)} rows match.", *self._notes, *guesses, *lines])

    def _column(self, name: str) -> Column:
        names = Column("", self._names)
        found = names.equal_to(name) or names.containing(name)
        if len(found) != 1:
            problem = "Several columns fit" if found else "There is no column"
            listed = " | ".join(one for one in self._names if not found or one in found)
            raise Refusal(f"{problem} “{shorten(name, 100)}”. Use one of: {listed}")
        if (place := self._names.index(found.pop())) not in self._columns:
            self._columns[place] = Column(self._names[place], [cells[place] for cells in self._rows])
        return self._columns[place]

    def _filter(self) -> list[int]:
        columns = [self._column(condition.column) for condition in self._query.where]
        judged = [(one, column, judge(one, column)) for one, column in zip(self._query.where, columns, strict=True)]
        chosen = possible = list(range(len(self._rows)))
        for _, column, verdict in judged:
            not_failed = verdict.passed | verdict.undecided
            chosen = [row for row in chosen if column.cells[row] in verdict.passed]
            possible = [row for row in possible if column.cells[row] in not_failed]
        for condition, column, verdict in judged:
            if not verdict.passed:
                self._note(
                    f"Nothing in “{column.name}” is {condition.test} {condition.value}. It holds", column.distinct
                )
            elif condition.test in ("contains", "=") and chosen:
                # "In stock" also finds "not in stock", which the model must be able to see.
                matched = Counter(column.cells[row] for row in chosen)
                if len(matched) <= TOLD and [*map(plain, matched)] != [plain(condition.value or "")]:
                    self._note(f"Matched in “{column.name}”", matched)
            undecided = Counter(column.cells[row] for row in possible if column.cells[row] in verdict.undecided)
            self._note(f"Left out, since “{column.name}” could not be compared", undecided)
            if verdict.undecided and not column.holds_moments:
                self._note_numbers(column, chosen)
        return chosen

    def _note(self, what: str, cells: Counter[str]) -> None:
        if cells and (note := f"{what}, in {cells.total()} rows: {tally(cells)}.") not in self._notes:
            self._notes.append(note)

    def _note_numbers(self, column: Column, rows: Iterable[int]) -> None:
        numbers = [(cell, column.numbers[cell]) for row in rows if (cell := column.cells[row]) in column.numbers]
        rough = Counter(cell for cell, number in numbers if number.is_rough)
        self._note(f"Not exact in “{column.name}”, and taken as the first number", rough)
        if len({*(units := Counter(number.unit for _, number in numbers))} - {""}) > 1:
            self._note(f"“{column.name}” mixes units, which were not converted", units)

    def _sorted(self, rows: list[int]) -> list[int]:
        if not self._query.sort_by:
            return rows[::-1] if self._query.descending else rows
        column = self._column(self._query.sort_by)
        ranks = self._ranks(column)
        self._note("Sorted last", Counter(column.cells[row] for row in rows if column.cells[row] not in ranks))
        if column.holds_numbers and not column.holds_moments:
            self._note_numbers(column, rows)
        return _in_order(rows, lambda row: ranks.get(column.cells[row]), descending=bool(self._query.descending))

    def _ranks(self, column: Column) -> dict[str, Any]:
        if column.holds_moments:
            return column.moments
        if column.holds_numbers:
            return {cell: number.value for cell, number in column.numbers.items()}
        return {cell: plain(cell) for cell in column.distinct}

    def _list(self, rows: list[int]) -> list[str]:
        return self._page("rows", self._names, rows, lambda row: self._rows[row])

    def _calculate(self, rows: list[int]) -> list[str]:
        query, function = self._query, self._query.calculate or "count"
        if function != "count" and not query.of:
            raise Refusal(f"Name the column in `of`. They are: {' | '.join(self._names)}")
        of, times = (self._column(name) if name and function != "count" else None for name in (query.of, query.times))
        calculation = Calculation(function, of, times)
        for column in filter(None, (of, times)) if function != "distinct" else ():
            known = column.moments if calculation.of_moments else column.numbers
            unread = Counter(column.cells[row] for row in rows if column.cells[row] not in known)
            self._note(f"Left out of the {function}, since “{column.name}” has no value to count", unread)
            self._note_numbers(column, rows if calculation.of_numbers else ())
        whole = calculation.over(rows)
        if not query.group_by:
            return [f"{calculation.label}: {whole.text}", *self._list(list(whole.rows))]
        return [f"{calculation.label}, over all groups: {whole.text}", *self._groups(calculation, rows)]

    def _groups(self, calculation: Calculation, rows: list[int]) -> list[str]:
        query, column = self._query, self._column(self._query.group_by)
        keys = {cell: plain(bare(cell) or cell) for cell in column.distinct}
        members = defaultdict[str, list[int]](list)
        for row in rows:
            members[keys.get(column.cells[row], "")].append(row)
        groups = [(column.cells[some[0]], len(some), calculation.over(some)) for some in members.values()]
        if plain(query.sort_by) in (plain(query.group_by), plain(column.name)):
            ranks = self._ranks(column)
            groups = _in_order(groups, lambda group: ranks.get(group[0]), descending=bool(query.descending))
        else:
            groups = _in_order(groups, lambda group: group[2].rank, descending=query.descending is not False)
        width = 2 if calculation.function == "count" else 3
        names = [column.name, "rows", calculation.label][:width]
        return self._page("groups", names, groups, lambda one: [one[0] or "(blank)", str(one[1]), one[2].text][:width])

    def _page(
        self, noun: str, names: list[str], items: list[Item], cells: Callable[[Item], Sequence[str]]
    ) -> list[str]:
        start, room, lines = self._query.offset, ROOM_FOR_LINES, list[str]()
        for item in items[start : start + min(self._query.limit or 20, MOST_LINES)]:
            line = shorten(" | ".join(cell.replace("|", "\\|") for cell in cells(item)).rstrip(), LONGEST_LINE)
            if (room := room - len(line)) < 0:
                break
            lines.append(line)
        if len(lines) < len(items):
            shown = f"Only {noun} {start + 1} to {start + len(lines)}" if lines else f"No {noun}"
            self._notes.append(f"{shown} of {len(items)} are shown. For others, narrow `where` or set `offset`.")
        return [shorten(" | ".join(names), LONGEST_LINE), *lines] if lines else []


def _in_order(items: list[Item], rank: Callable[[Item], Any], *, descending: bool) -> list[Item]:
    """Those without a rank come last, either way."""
    ranked = [item for item in items if rank(item) is not None]
    return [*sorted(ranked, key=rank, reverse=descending), *(item for item in items if rank(item) is None)]
