"""Spreadsheets to read, and what the readers make of them."""

import io
import re
import tempfile
import zipfile
from pathlib import Path

import openpyxl

from apps.knowledge.formats.passages import Table, Totals
from apps.knowledge.formats.sheets import spreadsheet_blocks


def xlsx(rows, change=None, **more_sheets):
    book = openpyxl.Workbook()
    for name, some in {"": rows, **more_sheets}.items():
        sheet = book.create_sheet(name) if name else book.active
        for row in some:
            sheet.append(row)
    if change:
        change(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rewritten(content, pattern, replacement, rename=str):
    """With XML that openpyxl cannot write, such as a formula's stored value."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(rename(name), re.sub(pattern, replacement, old.read(name).decode()))
    return saved.getvalue()


def read(content, extension=".csv", totals=None):
    """Text as it is, and each table as "# title", "= headings" and its rows."""
    content, lines = content.encode() if isinstance(content, str) else content, []
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        for block in spreadsheet_blocks(Path(file.name), content, extension, totals or Totals()):
            if isinstance(block, Table):
                lines += [f"# {block.title}"] * bool(block.title) + [f"= {'|'.join(block.headings)}"]
                lines += ["|".join(row.cells) for row in block.rows]
            else:
                lines.append(block.text)
    return lines
