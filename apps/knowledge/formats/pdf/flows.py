"""Telling columns of prose from the columns of a table. Each column of prose is a flow, which is read by itself."""

from itertools import pairwise

from apps.knowledge.formats.pdf.phrases import Phrase, wraps

LINES_OF_A_COLUMN = 6  # A cell of a table seldom wraps this often.


def flows_of(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Split where the drawing jumps up the page to start a new column."""
    runs: list[list[Phrase]] = []
    for phrase in phrases:
        if not runs or phrase.baseline < runs[-1][-1].baseline - phrase.size * 0.7:
            runs.append([])
        runs[-1].append(phrase)
    flows = [list(run) for run in runs[:1]]
    for before, after in pairwise(runs):
        if _starts_a_column(before, after, flows[-1]):
            flows.append([])
        flows[-1] += after
    return flows


def as_prose(phrases: list[Phrase], columns: list[tuple[float, float]]) -> list[Phrase] | None:
    """The phrases column by column, if what looks like a table is prose that was drawn across its columns."""
    stacks = [[phrase for phrase in phrases if left <= phrase.x <= right] for left, right in columns]
    is_prose = all(_count_wraps(stack) >= max(2, len(stack) * 0.6) for stack in stacks)
    is_whole = sum(map(len, stacks)) == len(phrases)
    return [phrase for stack in stacks for phrase in stack] if is_prose and is_whole else None


def _starts_a_column(before: list[Phrase], after: list[Phrase], flow: list[Phrase]) -> bool:
    top, bottom = after[0].baseline - after[0].size, before[-1].baseline + before[-1].size
    left, right = [one for one in before if one.baseline > top], [one for one in after if one.baseline < bottom]
    fewer, more = sorted((_count_wraps(left), _count_wraps(right)))
    # In a table, something stands beside the first column, above this place: a heading or an earlier row.
    has_row_above = any(
        one.baseline < top and one.right > after[0].left and abs(one.baseline - beside.baseline) < one.size / 2
        for beside, one in pairwise(flow)
    )
    if has_row_above:
        return fewer >= 2 * LINES_OF_A_COLUMN
    return fewer >= 1 or more >= LINES_OF_A_COLUMN


def _count_wraps(phrases: list[Phrase]) -> int:
    return sum(wraps(*pair) for pair in pairwise(phrases))
