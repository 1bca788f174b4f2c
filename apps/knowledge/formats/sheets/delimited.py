"""CSV and TSV."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from apps.knowledge.formats.passages import Block, Table, Totals
from apps.knowledge.formats.sheets.headers import contrast
from apps.knowledge.formats.sheets.layout import LONGEST_PREAMBLE, LOOK_AHEAD, blocks_in
from apps.knowledge.formats.sheets.lines import Line, Size

SEPARATORS = "\t;|,"  # In a tie the earlier wins: a file with semicolons is full of decimal commas, not the reverse.
SAMPLE = 200

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # How exports keep Excel from dropping leading zeros.
_TIGHT_COMMA = re.compile(r",[^\s,]")
_QUOTED = re.compile(r'"[^"]*"')


def delimited_blocks(text: str, totals: Totals) -> Iterator[Block | Table]:
    declared = _DECLARED.match(text)
    source = text[declared.end() if declared else 0 :].splitlines(keepends=True)
    separator = declared[1] if declared else _separator(source)
    size, lines = Size(), []
    for number, record in enumerate(_records(source, separator)):
        cells = {column: _unwrapped(value) for column, cell in enumerate(record) if (value := cell.strip())}
        size.add(len(cells))
        if cells:
            lines.append(Line(cells, number))
    return blocks_in(_with_whole_titles(lines, source) if separator == "," else lines, totals)


def is_delimited(text: str) -> bool:
    """Whether text that is not named CSV is a table all the same, as Excel's "Unicode Text" is."""
    if _DECLARED.match(text):
        return True
    sample = _sample([line for line in text.splitlines(keepends=True) if line.strip(f"{SEPARATORS} \n")])
    if (separator := _separator(sample)) not in "\t;,":
        return False
    widths = [sum(map(bool, record)) for record in _records([line.rstrip(";,\n") for line in sample], separator)]
    titles = len(list(itertools.takewhile(lambda width: width < 2, widths[:LONGEST_PREAMBLE])))
    widths = widths[titles:]
    is_split = sum(width > 1 for width in widths) >= max(3, 0.8 * len(widths))
    return is_split and _evidence(sample, separator) >= 0.6 * len(widths)


def _with_whole_titles(lines: list[Line], source: list[str]) -> list[Line]:
    """A typed title such as "Prices, March" is one cell, if a header follows that has no space after its commas."""
    first = next((at for at, line in enumerate(lines) if _TIGHT_COMMA.search(source[line.number])), 0)
    if not 0 < first <= LONGEST_PREAMBLE or any('"' in source[line.number] for line in lines[:first]):
        return lines
    differs, alike = contrast(lines[first], lines[first + 1 : first + LOOK_AHEAD])
    titles = [Line({0: ", ".join(line.own)}, line.number) for line in lines[:first]]
    return [*titles, *lines[first:]] if differs and not alike else lines


def _sample(source: list[str]) -> list[str]:
    return list(itertools.islice(filter(str.strip, source), SAMPLE))


def _separator(source: list[str]) -> str:
    """`csv.Sniffer` is misled by a title above the header, and by decimal commas."""
    sample = _sample(source)
    best = max(SEPARATORS, key=lambda separator: _evidence(sample, separator))
    records = [record for record in _records(sample, best) if record]
    # A single column is not split at its decimal commas, or at the commas of a few of its sentences.
    split = [record for record in records if len(record) > 1]
    are_decimals = best == "," and all(re.fullmatch(r"\D?[\d ]+,\d+\D*", ",".join(record)) for record in split)
    has_header = bool(split) and not any(re.search(r"\d", cell) for cell in split[0])
    is_one_column = len(split) < len(records) and are_decimals
    return "\0" if is_one_column or (len(split) < len(records) / 4 and not has_header) else best


def _evidence(sample: list[str], separator: str) -> float:
    """How many rows it splits alike. A row counts for half if it is only split as prose or a decimal comma would be."""
    weights = Counter[int]()
    mark = re.escape(separator)
    innocent = re.compile(rf"{mark} |(?<=\d),(?=\d)" if separator != "\t" else "^\t+")
    for record in _records(sample, separator, skip_spaces=False):
        if len(record) > 1:
            line = separator.join(cell.replace(separator, "") for cell in record)
            weights[len(record)] += 2 if separator in innocent.sub("", line) else 1
    return (max(weights.values(), default=0) * 3 + weights.total()) / 8


def _records(source: list[str], separator: str, *, skip_spaces: bool = True) -> Iterator[list[str]]:
    """A line with a stray quotation mark is split by itself, so that the mark cannot swallow the rows below."""
    csv.field_size_limit(2**30)
    start = 0
    while start < len(source):
        rest, done = (source[number] for number in range(start, len(source))), 0
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=skip_spaces, strict=True)
        try:
            for record in reader:
                done = reader.line_num
                yield record
            return
        except csv.Error:
            line, start = source[start + done].rstrip("\n"), start + done + 1
        if '"' in _QUOTED.sub("", line):
            yield line.split(separator)
        else:
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=skip_spaces))


def _unwrapped(cell: str) -> str:
    return found[1] if cell[0] == "=" and (found := _KEPT_AS_TEXT.fullmatch(cell)) else cell
