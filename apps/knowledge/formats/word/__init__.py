"""Reads a DOCX: its paragraphs and tables in order, and then its headers and footers."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from apps.core.text import one_line
from apps.knowledge.formats import marks
from apps.knowledge.formats.grids import MOST_COLUMNS, Cell, GridRow, blocks_of, flattened
from apps.knowledge.formats.passages import Block, Table, Totals
from apps.knowledge.formats.web import web_blocks
from apps.knowledge.formats.web.saved import is_web_page
from apps.knowledge.formats.word.drawings import chart_blocks, diagram_blocks
from apps.knowledge.formats.word.equations import formula
from apps.knowledge.formats.word.lists import Lists
from apps.knowledge.formats.word.package import Part, is_on, main_part, name_of, number, tag, value
from apps.knowledge.formats.word.runs import PAGE_BREAK, Runs, shown_children
from apps.knowledge.formats.word.styles import Styles

_NOTES = {"footnote": "note", "endnote": "note", "comment": "comment"}


def word_blocks(path: Path, totals: Totals, *, named_so: bool) -> Iterator[Block | Table]:
    """Page numbers are known only if Word saved its rendered page breaks."""
    with zipfile.ZipFile(path) as archive:
        document = main_part(archive, named_so=named_so)
        styles, body = Styles(document), document.xml.find(tag("w:body"))
        lists = Lists(document, styles)
        notes = {}
        for kind, label in _NOTES.items():
            for part in document.parts(f"{kind}s"):
                story = _Story(part, styles, lists, {})
                for note in part.xml:
                    if text := one_line(flattened(list(story.blocks(note)))):
                        notes[kind, note.get(tag("w:id"))] = f" [{label}: {text}]"
        story = _Story(document, styles, lists, notes)
        story.page = None if body.find(f".//{tag('w:lastRenderedPageBreak')}") is None else 1
        for done, element in enumerate(elements := list(body)):
            totals.share_read = done / len(elements)
            yield from story.blocks([element])
            totals.pages = story.page or 0
        margins = [part for kind in ("header", "footer") for part in document.parts(kind)]
        texts = [flattened(list(_Story(part, styles, lists, {}).blocks(part.xml))) for part in margins]
        lines = dict.fromkeys(line for text in texts for line in text.split("\n"))
        # A bare number is a page number, and a bare picture is a logo.
        yield from (Block(line) for line in lines if not line.isdecimal() and line != marks.PICTURE)


class _Story:
    """A run of paragraphs and tables: the body, a header, a note or a text box."""

    def __init__(self, part: Part, styles: Styles, lists: Lists, notes: dict[tuple[str, str], str]) -> None:
        self.page: int | None = None
        self._part, self._styles, self._lists, self._notes = part, styles, lists, notes
        self._runs = Runs(part, styles, lambda kind, key: notes.get((kind, key), ""), self._drawing_text)
        self._floating: list[Block | Table] = []  # What the current paragraph's drawings hold.

    def blocks(self, elements: Any) -> Iterator[Block | Table]:
        for element in elements:
            match name_of(element):
                case "p":
                    yield from self._paragraph(element)
                case "tbl":
                    yield from blocks_of(list(self._rows(element)), value(element, "w:tblPr/w:tblCaption"))
                case "altChunk":
                    yield from self._inserted_file(element)
                case "oMath" | "oMathPara":
                    yield Block(formula(element), self.page)
                case "del" | "moveFrom" | "sdtPr" | "tcPr":
                    pass
                case _:
                    yield from self.blocks(shown_children(element))

    def _paragraph(self, paragraph: Any) -> Iterator[Block | Table]:
        text, level = self._runs.text_of(paragraph), self._styles.heading_level(paragraph)
        ending = paragraph.find(tag("w:pPr/w:rPr"))
        is_gone = ending is not None and any(
            is_on(ending.find(tag(one))) for one in ("w:del", "w:moveFrom", "w:vanish")
        )
        label = "" if is_gone and not text.strip() else self._lists.number_of(paragraph)
        for index, part in enumerate(text.split(PAGE_BREAK)):
            if index and self.page:
                self.page += 1
            if part.strip():
                yield Block(label + part, self.page, level)
                label = ""
        if any(map(str.isalnum, label)):  # A table's rows are often numbered by empty paragraphs.
            yield Block(label, self.page)
        floating, self._floating = self._floating, []
        yield from floating

    def _rows(self, table: Any) -> Iterator[GridRow]:
        above: list[Cell] = []
        for row in _inside(table, "tr"):
            if row.find(tag("w:trPr/w:del")) is not None:
                continue
            cells = [Cell() for _ in range(min(number(value(row, "w:trPr/w:gridBefore"), 0), MOST_COLUMNS))]
            first_page, pages = self.page, []
            for element in _inside(row, "tc"):
                self.page = first_page  # Every cell repeats a page break, so it counts once for the row.
                cell = Cell(list(self.blocks(element)))
                pages.append(self.page or 0)
                if not cell.text and _continues(element, "vMerge") and len(cells) < len(above):
                    cell = above[len(cells)]
                elif not cell.text and _continues(element, "hMerge") and cells:
                    cell = cells[-1]
                cells += [cell] * min(number(value(element, "w:tcPr/w:gridSpan"), 1) or 1, MOST_COLUMNS)
            self.page, above = max(pages, default=0) or first_page, cells
            yield GridRow(cells, self.page, is_on(row.find(tag("w:trPr/w:tblHeader"))) or None)

    def _drawing_text(self, drawing: Any) -> str:
        """What stands in the line. Text boxes, charts and SmartArt are kept for after the paragraph."""
        found: list[Block | Table] = []
        for box in _inside(drawing, "txbxContent"):
            inner = _Story(self._part, self._styles, self._lists, self._notes).blocks(box)
            found += (replace(one, page=self.page, level=0) if isinstance(one, Block) else one for one in inner)
        for chart in _inside(drawing, "chart", "relIds"):
            part = self._part.part(chart.get(tag("r:id")) or chart.get(tag("r:dm")))
            read = chart_blocks if name_of(chart) == "chart" else diagram_blocks
            found += (part and read(part.xml, self.page)) or [Block(marks.OBJECT, self.page)]
        found += (Block(art.get("string", ""), self.page) for art in _inside(drawing, "textpath"))
        self._floating += found
        about: Any = next(_inside(drawing, "docPr", "shape"), {})
        description = about.get("descr") or about.get("alt") or about.get("title") or ""
        link = next((one.get(tag("r:id")) for one in _inside(drawing, "hlinkClick")), None)
        if name_of(drawing) == "object":
            return marks.OBJECT
        if description or any(True for _ in _inside(drawing, "blip", "imagedata")):
            return marks.picture(description) + marks.address_after("", self._part.address(link))
        return ""

    def _inserted_file(self, element: Any) -> Iterator[Block | Table]:
        """Programs that make a DOCX from a web page often just put the page inside."""
        part = self._part.part(element.get(tag("r:id")))
        if part and is_web_page(content := part.read(), Path(part.name).suffix):
            yield from web_blocks(content)
        else:
            yield Block(marks.OBJECT, self.page)


def _inside(element: Any, *names: str) -> Iterator[Any]:
    """The outermost elements of these names, but none from a text box."""
    for child in shown_children(element):
        if name_of(child) in names:
            yield child
        elif name_of(child) != "txbxContent":
            yield from _inside(child, *names)


def _continues(cell: Any, merge: str) -> bool:
    found = cell.find(tag(f"w:tcPr/w:{merge}"))
    return found is not None and found.get(tag("w:val")) != "restart"
