"""Reading a table. The parser's own rule drops the cells beyond the header's, and fills short rows with empty ones."""

import re

from markdown_it.rules_block import StateBlock

from apps.core.markdown.formulas import formula_at

_RULER = re.compile(r"\|?+\s*+:?-++:?\s*+(?:\|\s*+:?-++:?\s*+)*+\|?")
_BAR_OR_SPAN = re.compile(r"\||`[^`]*`|\\\||\$|\\\(")


def table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    def row(line: int) -> str:
        if line >= end or state.sCount[line] < state.blkIndent:
            return ""
        text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
        return text if "|" in text else ""

    if state.is_code_block(first) or not _RULER.fullmatch(row(first + 1)) or not row(first):
        return False
    if silent:
        return True
    rows, state.line = [row(first)], first + 2
    while text := row(state.line):
        rows.append(text)
        state.line += 1
    state.push("table_open", "table", 1)
    for number, text in enumerate(rows):
        state.push("tr_open", "tr", 1)
        for cell in _cells(text):
            state.push("td_open", "td" if number else "th", 1)
            inline = state.push("inline", "", 0)
            inline.content, inline.children = cell, []
            state.push("td_close", "td" if number else "th", -1)
        state.push("tr_close", "tr", -1)
    state.push("table_close", "table", -1)
    return True


def _cells(row: str) -> list[str]:
    """Split at each bar that is not escaped, in code or in a formula."""
    cells, start, position = [], int(row.startswith("|")), 1
    while found := _BAR_OR_SPAN.search(row, position):
        position = found.end()
        if found[0] == "|":
            cells.append(row[start : found.start()])
            start = position
        elif (formula := formula_at(row, found.start(), len(row))) and formula[0].count("|") % 2 == 0:
            position = formula[1]
    cells += [row[start:]] if row[start:] else []
    return [re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), cell.strip()) for cell in cells]
