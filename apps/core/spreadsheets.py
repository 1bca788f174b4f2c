"""CSV that a spreadsheet opens as it was meant: Cyrillic intact, and no cell run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

BOM = "\ufeff"  # Without it, Excel reads UTF-8 as the system's code page.

_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
# Also after a separator, because a spreadsheet that expects another one than ours splits the cell there.
_FORMULA = re.compile(r"""(^(?=[\s\ufeff\u200b]*[=+\-@＝＋－＠])|[,;\t\r\n]"*(?=[=+\-@＝＋－＠]))""")


def as_text(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub(r"\1'", cell)


def csv_lines(rows: Iterable[Sequence[str]], delimiter: str) -> str:
    lines = io.StringIO()
    csv.writer(lines, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return lines.getvalue()
