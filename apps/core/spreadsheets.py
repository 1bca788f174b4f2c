"""CSV that a spreadsheet opens as it was meant: Cyrillic intact, and no cell run as a formula."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import get_language

from apps.core.database import release_connection

BOM = "\ufeff"  # Without it, Excel reads UTF-8 as the system's code page.

_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
# A formula after a separator also matches, because a spreadsheet with a different delimiter splits the cell there.
_FORMULA = re.compile(r"""(^(?=[\s\ufeff\u200b]*[=+\-@＝＋－＠])|[,;\t\r\n]"*(?=[=+\-@＝＋－＠]))""")


def as_text(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub(r"\1'", cell)


def csv_lines(rows: Iterable[Sequence[str]], delimiter: str) -> str:
    lines = io.StringIO()
    csv.writer(lines, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return lines.getvalue()


def csv_response(chunks: Iterator[str], name: str) -> StreamingHttpResponse:
    release_connection()  # The client may take any time to read the first lines.
    disposition = content_disposition_header(True, f"{name}.csv") or ""
    return StreamingHttpResponse(
        itertools.chain([BOM], chunks),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def local_delimiter() -> str:
    """Excel splits a file at its system's list separator, which in Russian is the semicolon."""
    return ";" if get_language() == "ru" else ","
