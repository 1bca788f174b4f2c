"""DOCX. Its XML is walked directly, because the library's own view leaves out tracked insertions and text boxes."""

import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from apps.core.archives import refuse_bomb
from apps.core.sandbox import Unreadable
from apps.knowledge.formats.passages import Block, Row, Table, Totals
from apps.knowledge.formats.word_lists import Lists

MOST_UNPACKED = 200 * 1024 * 1024

_NUMBERING = "word/numbering.xml"
_APART = re.compile(r"word/(footnotes|endnotes|header\d*|footer\d*)\.xml")
_PARAGRAPH, _ROW, _CELL, _TEXT, _VALUE = map(qn, ("w:p", "w:tr", "w:tc", "w:t", "w:val"))
_RENDERED_BREAK, _BREAK = qn("w:lastRenderedPageBreak"), qn("w:br")
_SPACES = {qn("w:tab"): " ", _BREAK: "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-", _PARAGRAPH: " "}
_COPIES = (qn("w:moveFrom"), qn("w:pPr"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")


def word_blocks(path: Path, totals: Totals, *, named_so: bool) -> Iterator[Block | Table]:
    """Yield a DOCX's blocks. Page numbers are known only if Word saved its rendered page breaks."""
    with zipfile.ZipFile(path) as archive:
        if not named_so and "word/document.xml" not in archive.namelist():
            raise Unreadable("file_kind")
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise Unreadable("file_too_complex")
        unpacked = _unpacked(archive)
    with zipfile.ZipFile(unpacked) as archive:
        notes = [archive.read(name) for name in sorted(archive.namelist()) if _APART.fullmatch(name)]
        numbering = archive.read(_NUMBERING) if _NUMBERING in archive.namelist() else b""
        totals.has_pictures = any(name.startswith("word/media/") for name in archive.namelist())
    document = docx.Document(unpacked)
    unpacked.close()
    levels = {style.style_id: _level_of(style) for style in document.styles}
    body, lists = document.element.body, Lists(numbering, document.styles.element)
    units, headers = list(_units(body)), dict[Any, list[str]]()
    totals.pages = int(next(body.iter(_RENDERED_BREAK), None) is not None)
    for number, unit in enumerate(units):
        totals.share_read = number / len(units)
        if unit.tag == _ROW:  # Every cell repeats a page break, so count it once per row.
            totals.pages += next(unit.iter(_RENDERED_BREAK), None) is not None
            row, page = [_text_of(cell, lists=lists) for cell in unit.iter(_CELL)], totals.pages or None
            if headers.setdefault(unit.getparent(), row) is not row or unit.getnext() is None:
                headings = headers[unit.getparent()]
                yield Table(headings, [] if headings is row else [Row(row, page)], page=page)
            continue
        style = unit.find(f"{qn('w:pPr')}/{qn('w:pStyle')}")
        level = 0 if style is None else levels.get(style.get(_VALUE), 0)
        for index, part in enumerate(_text_of(unit, page_break="\f", lists=lists).split("\f")):
            totals.pages += bool(index)
            yield Block(part, totals.pages or None, level)
    lines = dict.fromkeys(_text_of(unit).strip() for xml in notes for unit in _units(parse_xml(xml)))
    yield from (Block(line) for line in lines if not line.isdecimal())  # A bare number is a page number.


def _unpacked(archive: zipfile.ZipFile) -> io.BytesIO:
    """An uncompressed copy with empty pictures. python-docx would inflate a part past its declared size."""
    parts = {member.filename: member for member in archive.infolist()}
    wanted = {name: member for name, member in parts.items() if not name.startswith("word/media/")}
    refuse_bomb(list(wanted.values()))
    with zipfile.ZipFile(unpacked := io.BytesIO(), "w") as copy:
        for name in parts:
            with copy.open(name, "w") as target:
                if name in wanted:
                    with archive.open(name) as source:
                        shutil.copyfileobj(source, target)
    return unpacked


def _units(element: Any) -> Iterator[Any]:
    """Paragraphs and table rows, in order."""
    for child in element:
        if child.tag in (_PARAGRAPH, _ROW):
            yield child
        else:
            yield from _units(child)


def _text_of(element: Any, page_break: str = "", lists: Lists | None = None) -> str:
    parts = [page_break if element.tag == _RENDERED_BREAK else _SPACES.get(element.tag, "")]
    if element.tag == _TEXT:
        parts.append(element.text or "")
    elif lists and element.tag == _PARAGRAPH:
        parts.append(lists.number_of(element))
    return "".join([*parts, *(_text_of(child, page_break, lists) for child in element if child.tag not in _COPIES)])


def _level_of(style: Any) -> int:
    """A style's heading level, from its own or a base style's built-in name, which is English in every locale."""
    for _ in range(10):
        if found := re.fullmatch(r"title|heading (\d)", (getattr(style, "name", "") or "").lower()):
            return int(found[1] or 0) + 1
        if (getattr(style, "name", "") or "").lower().startswith("toc"):
            break
        style = getattr(style, "base_style", None)
    return 0
