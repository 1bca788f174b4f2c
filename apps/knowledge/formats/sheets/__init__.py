"""Spreadsheets. A reader turns its format into lines of cells, in which `layout` finds the tables."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from apps.core.decoding import decode
from apps.core.sandbox import Unreadable
from apps.knowledge.formats.passages import Block, Table, Totals
from apps.knowledge.formats.sheets.delimited import delimited_blocks, is_delimited

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument.spreadsheet"
_OTHER_FORMATS = (b"%PDF-", b"{\\rtf")
_NEVER_A_SHEET = (".md", ".markdown", ".pdf", ".docx")


def spreadsheet_blocks(path: Path, content: bytes, extension: str, totals: Totals) -> Iterator[Block | Table] | None:
    """None if the file is no spreadsheet."""
    if content.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        if "xl/workbook.xml" in names:
            from apps.knowledge.formats.sheets.excel import excel_blocks

            return excel_blocks(path, totals)
        if "xl/workbook.bin" in names or _OPEN_DOCUMENT in content[:200]:
            raise Unreadable("sheet_kind")
    elif content.startswith(_OLD_OFFICE):
        if "Workbook".encode("utf-16-le") in content and "WordDocument".encode("utf-16-le") not in content:
            raise Unreadable("sheet_kind")
    elif extension not in _NEVER_A_SHEET and not content.startswith(_OTHER_FORMATS):
        text = decode(content, other_breaks=" ")  # Exports leave such a break in a cell without quoting it.
        if extension in (".csv", ".tsv") or is_delimited(text):
            return delimited_blocks(text, totals)
        if extension in (".xlsx", ".xlsm"):
            raise Unreadable("file_broken")
    return None
