"""Tables with lines between their cells. Where a line is missing, the cells are merged."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

from apps.knowledge.formats.grids import Cell, GridRow
from apps.knowledge.formats.passages import Block
from apps.knowledge.formats.pdf.drawings import Drawings
from apps.knowledge.formats.pdf.phrases import Phrase, lines_of, phrases_of, unwrapped
from apps.knowledge.formats.pdf.words import Box, Word, text_of

NEAR = 3.5  # In points. Lines this close are one line.
MOST_CELLS = 10_000


@dataclass
class Grid:
    """A table on one page."""

    rows: list[GridRow]
    columns: list[tuple[float, float]]  # The left and right edge of each.


def ruled_tables(words: list[Word], drawings: Drawings, page: int) -> Iterator[tuple[Grid, list[Word]]]:
    """Yield each table with its words."""
    for across, down in _networks(drawings):
        rules = across + down
        xs = _distinct([min(one.left for one in rules), *(one.x for one in down), max(one.right for one in rules)])
        ys = _distinct([min(one.top for one in rules), *(one.y for one in across), max(one.bottom for one in rules)])
        if len(xs) < 3 or len(xs) * len(ys) > MOST_CELLS:
            continue
        area, owners = Box(xs[0], ys[0], xs[-1], ys[-1]), _owners(xs, ys, across, down)
        inside: dict[tuple[int, int], list[Word]] = {owner: [] for owner in owners.values()}
        for word in filter(area.holds, words):
            inside[owners[bisect(ys[1:-1], word.y), bisect(xs[1:-1], word.x)]].append(word)
        lines = {
            owner: lines_of(phrases_of([word for word in found if word.is_upright])) for owner, found in inside.items()
        }
        if sum(map(bool, inside.values())) < 2 or _lacks_rules(lines, len(ys) - 1):
            continue
        cells = {owner: _cell(lines[owner], found, page) for owner, found in inside.items()}
        rows = [GridRow([cells[owners[y, x]] for x in range(len(xs) - 1)], page) for y in range(len(ys) - 1)]
        yield Grid(rows, list(pairwise(xs))), [word for found in inside.values() for word in found]


def _cell(lines: list[list[Phrase]], words: list[Word], page: int) -> Cell:
    upright = unwrapped(" ".join(phrase.text for phrase in line) for line in lines)
    return Cell([Block(upright, page), Block(turned_text(words), page)])


def turned_text(words: list[Word]) -> str:
    """The words that run up, down or aslant."""
    turned = [word for word in words if not word.is_upright]
    return "".join(
        " " * (word.is_spaced or _are_apart(before, word)) + text_of([word])
        for before, word in zip([*turned[:1], *turned], turned, strict=False)
    ).strip()


def _are_apart(one: Word, other: Word) -> bool:
    gap = max(other.left - one.right, one.left - other.right, other.top - one.bottom, one.top - other.bottom)
    return gap > one.size / 4


def _lacks_rules(cells: dict[tuple[int, int], list[list[Phrase]]], rows: int) -> bool:
    """Whether a cell holds several columns, or a row several rows. Then the text's own alignment says more."""
    if any(sum(len(line) > 1 and len(line[0].text) > 3 for line in lines) > 2 for lines in cells.values()):
        return True
    starts: dict[int, list[Phrase]] = defaultdict(list)
    for (row, _), lines in cells.items():
        if row or rows == 1:
            starts[row] += (line[0] for line in lines if not line[0].text[0].islower())
    most = max((sum(len(line) > 1 for line in lines_of(found)) for found in starts.values()), default=0)
    return most > (1 if rows <= 3 else 5)  # Three rows are the headings, the body and the total.


def _networks(drawings: Drawings) -> list[tuple[list[Box], list[Box]]]:
    """Groups of lines that touch each other."""
    across, down = _merged(drawings.across), [_flipped(one) for one in _merged(list(map(_flipped, drawings.down)))]
    networks: list[tuple[set[int], list[Box]]] = []
    for rule in down:
        met = {
            at
            for at, one in enumerate(across)
            if one.left - NEAR < rule.x < one.right + NEAR and rule.top - NEAR < one.y < rule.bottom + NEAR
        }
        joined = [network for network in networks if network[0] & met]
        networks = [network for network in networks if not network[0] & met]
        if met:
            networks.append((met.union(*(one[0] for one in joined)), [rule, *(x for one in joined for x in one[1])]))
    found = [([across[at] for at in met], rules) for met, rules in networks]
    return sorted(found, key=lambda one: max(rule.bottom - rule.top for rule in one[1]))


def _merged(rules: list[Box]) -> list[Box]:
    """Join the pieces of each horizontal line, since many programs draw every cell's border by itself."""
    heights, merged = _distinct([rule.y for rule in rules]), list[Box]()
    for y, left, right in sorted((heights[bisect(heights, one.y) - 1], one.left, one.right) for one in rules):
        if merged and merged[-1].top == y and left < merged[-1].right + NEAR:
            merged[-1].right = max(merged[-1].right, right)
        else:
            merged.append(Box(left, y, right, y))
    return merged


def _flipped(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def _distinct(places: list[float]) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > NEAR:
            kept.append(place)
    return kept


def _owners(
    xs: list[float], ys: list[float], across: list[Box], down: list[Box]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each row and column, the place at which its cell starts."""
    tops = [[one for one in across if abs(one.y - y) <= NEAR] for y in ys]
    sides = [[one for one in down if abs(one.x - x) <= NEAR] for x in xs]
    owners: dict[tuple[int, int], tuple[int, int]] = {}
    for row, column in product(range(len(ys) - 1), range(len(xs) - 1)):
        x, y = (xs[column] + xs[column + 1]) / 2, (ys[row] + ys[row + 1]) / 2
        if column and not any(one.top < y < one.bottom for one in sides[column]):
            owners[row, column] = owners[row, column - 1]
        elif row and not any(one.left < x < one.right for one in tops[row]):
            owners[row, column] = owners[row - 1, column]
        else:
            owners[row, column] = row, column
    return owners
