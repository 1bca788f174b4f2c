"""The text of one paragraph, as Word shows it with every tracked change accepted."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from apps.knowledge.formats import marks
from apps.knowledge.formats.symbols import as_drawn
from apps.knowledge.formats.word.equations import formula
from apps.knowledge.formats.word.package import Part, is_on, name_of, number, tag, value
from apps.knowledge.formats.word.styles import Styles

PAGE_BREAK = "\f"
LONGEST_SHIFTED = 3  # A few small letters moved off the line are an index. More are only layout.

_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"}
_SCRIPTS = {"superscript": "raised", "subscript": "lowered"}
_LINK = re.compile(r'\s*HYPERLINK\s+(?:\\[a-z]\s+)*?(?:"([^"]*)"|([^\\\s"]\S*))', re.IGNORECASE)
_ANCHOR = re.compile(r'\\l\s+"([^"]*)"')


@dataclass
class Field:
    start: int  # Where its shown text starts among the paragraph's parts.
    code: str = ""
    is_shown: bool = False  # Past its code.


@dataclass
class Runs:
    """Reads the paragraphs of one part in order, since a field can span several."""

    part: Part
    styles: Styles
    note_text: Callable[[str, str], str]  # From a note's kind and id.
    drawing_text: Callable[[Any], str]
    _fields: list[Field] = field(default_factory=list)
    _parts: list[tuple[str, str]] = field(default_factory=list)

    def text_of(self, paragraph: Any) -> str:
        self._parts = []
        for one in self._fields:
            one.start = 0
        self._walk(paragraph, self.styles.of_paragraph(paragraph))
        return marks.joined(self._parts)

    def _walk(self, element: Any, styles: list[Any], mark: str = "", font: str = "") -> None:
        for child in shown_children(element):
            name, start = name_of(child), len(self._parts)
            match name:
                case _ if name in _UNSEEN:
                    pass
                case "r":
                    self._run(child, styles)
                case "t":
                    self._add(as_drawn(child.text or "", font), mark)
                case _ if name in _SIGNS:
                    self._add(_SIGNS[name], mark)
                case "lastRenderedPageBreak":
                    self._add(PAGE_BREAK)
                case "sym":
                    sign = chr(int(child.get(tag("w:char"), "20"), 16))
                    self._add(as_drawn(sign, child.get(tag("w:font"), "")), mark)
                case "oMath":
                    self._add(formula(child).strip() + "\n" * (name_of(element) == "oMathPara"))
                case "footnoteReference" | "endnoteReference" | "commentReference":
                    self._add(self.note_text(name.removesuffix("Reference"), child.get(tag("w:id"))))
                case "drawing" | "pict" | "object":
                    self._add(self.drawing_text(child))
                case "hyperlink":
                    self._walk(child, styles)
                    self._link(start, self.part.address(child.get(tag("r:id"))), child.get(tag("w:anchor")))
                case "fldSimple":
                    self._walk(child, styles)
                    self._end_field(Field(start, child.get(tag("w:instr"), "")))
                case "fldChar":
                    self._step_field(child)
                case "instrText" if self._fields:
                    self._fields[-1].code += child.text or ""
                case "sdt" if is_on(child.find(tag("w:sdtPr/w:showingPlcHdr"))):
                    self._add("[not filled in]")
                case _:
                    self._walk(child, styles, mark, font)

    def _run(self, run: Any, styles: list[Any]) -> None:
        look, start = self.styles.of_run(run, styles), len(self._parts)
        is_struck = is_on(look.get(tag("w:strike"))) or is_on(look.get(tag("w:dstrike")))
        script = look.get(tag("w:vertAlign"), {}).get(tag("w:val"))
        shift = look.get(tag("w:position"), {}).get(tag("w:val"), "0")
        if shift != "0" and value(run, "w:rPr/w:sz") and len(run.findtext(tag("w:t"), "")) <= LONGEST_SHIFTED:
            script = script or ("subscript" if shift.startswith("-") else "superscript")
        font = look.get(tag("w:rFonts"), {}).get(tag("w:ascii"), "")
        if is_on(look.get(tag("w:vanish"))):
            for step in run.findall(tag("w:fldChar")):
                self._step_field(step)
            del self._parts[start:]
        else:
            self._walk(run, styles, "struck" if is_struck else _SCRIPTS.get(script, ""), font)

    def _add(self, text: str, mark: str = "") -> None:
        if all(one.is_shown for one in self._fields):
            self._parts.append((text, mark))
        else:
            self._fields[-1].code += text

    def _link(self, start: int, address: str, anchor: str | None) -> None:
        text = "".join(text for text, _ in self._parts[start:])
        self._add(marks.address_after(text, f"{address}#{anchor}" if anchor else address))

    def _step_field(self, step: Any) -> None:
        match step.get(tag("w:fldCharType")):
            case "begin":
                self._add(_form_value(step))
                self._fields.append(Field(len(self._parts)))
            case "separate" if self._fields:
                self._fields[-1].is_shown = True
            case "end" if self._fields:
                self._end_field(self._fields.pop())

    def _end_field(self, ended: Field) -> None:
        anchor = _ANCHOR.search(ended.code)
        if link := _LINK.match(_ANCHOR.sub("", ended.code)):
            self._link(ended.start, link[1] or link[2] or "", anchor[1] if anchor else None)


def shown_children(element: Any) -> list[Any]:
    """Word saves a drawing twice, for new programs and for old ones."""
    return list(element)[:1] if name_of(element) == "AlternateContent" else list(element)


def _form_value(step: Any) -> str:
    """What a check box or a drop-down list of Word's older forms shows."""
    if (box := step.find(tag("w:ffData/w:checkBox"))) is not None:
        state = box.find(tag("w:checked"))
        return marks.check_box(is_on(box.find(tag("w:default")) if state is None else state))
    entries = step.findall(tag("w:ffData/w:ddList/w:listEntry"))
    chosen = number(value(step, "w:ffData/w:ddList/w:result") or value(step, "w:ffData/w:ddList/w:default"), 0)
    return str(entries[chosen].get(tag("w:val"), "")) if chosen < len(entries) else ""
