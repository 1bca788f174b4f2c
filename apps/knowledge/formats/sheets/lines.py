"""A sheet's rows before anything is known about them, and the limits on their number."""

from dataclasses import dataclass
from functools import cached_property

from apps.core.sandbox import Unreadable

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 500, 600_000  # openpyxl takes nearly 1 KB for a cell.


@dataclass(frozen=True)
class Line:
    """A row that is not empty."""

    cells: dict[int, str]  # By column, in order, without the blank ones. A merged cell fills all that it covers.
    number: int
    from_left: frozenset[int] = frozenset()  # The columns that a merged cell to their left covers.
    from_above: frozenset[int] = frozenset()
    is_bold: bool = False

    @cached_property
    def own(self) -> list[str]:
        """Its texts, with a cell that is merged across counted once."""
        return [text for column, text in self.cells.items() if column not in self.from_left]

    @property
    def is_lone(self) -> bool:
        return len(self.own) <= 1

    @property
    def text(self) -> str:
        return " ".join(self.own) if self.own[0].endswith(":") else " | ".join(self.own)


@dataclass
class Size:
    """Counts a file's rows and cells as they are read."""

    rows: int = 0
    cells: int = 0

    def add(self, cells: int) -> None:
        self.rows, self.cells = self.rows + bool(cells), self.cells + cells
        if self.rows > MOST_ROWS or self.cells > MOST_CELLS or cells > MOST_COLUMNS:
            raise Unreadable("sheet_too_large")
