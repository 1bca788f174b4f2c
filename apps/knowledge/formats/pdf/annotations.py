"""What lies on top of a page: form fields, typed text, stamps, comments and links."""

from collections.abc import Callable, Iterator
from contextlib import closing
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from apps.core.text import one_line
from apps.knowledge.formats import marks
from apps.knowledge.formats.pdf.words import Box, Frame, Word

USUAL_SIZE = 10.0

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_DRAWN = (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


@dataclass(frozen=True)
class Annotation:
    kind: str  # "text", "comment", "link" or "struck".
    edges: tuple[float, float, float, float]
    text: str = ""


def take_annotations(pdf: Any, index: int) -> tuple[Any, list[Annotation]]:
    """Open a page. The annotations that only draw their text, such as stamps, become a part of it."""
    page, found, has_drawn = pdf[index], [], False
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        if not (one := raw.FPDFPage_GetAnnot(page, at)):
            continue
        if not raw.FPDFAnnot_GetFlags(one) & _UNSEEN:
            found += (read := list(_read(pdf, one)))
            if raw.FPDFAnnot_GetSubtype(one) in _DRAWN and all(part.kind != "text" for part in read):
                has_drawn = True
            else:
                raw.FPDFAnnot_SetFlags(one, raw.FPDF_ANNOT_FLAG_HIDDEN)
        else:
            raw.FPDFAnnot_SetFlags(one, raw.FPDF_ANNOT_FLAG_HIDDEN)
        raw.FPDFPage_CloseAnnot(one)
    if not has_drawn:
        return page, found
    with closing(page):
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return pdf[index], found


def add_annotations(words: list[Word], annotations: list[Annotation], frame: Frame) -> None:
    """Put each one among the words, where it stands on the page."""
    for one, following in zip(annotations, [*annotations[1:], None], strict=False):
        box = frame.box(*one.edges)
        covered = [word for word in words if box.holds(word)]
        if one.kind == "struck":
            for word in covered:
                word.mark = "struck"
        elif one.kind == "text":
            _insert(words, box, one.text)
        elif one.kind == "comment":
            _append(words, box, covered, f" [comment: {one.text}]")
        elif not (following and following.text == one.text and _runs_on(box, frame.box(*following.edges))):
            # A link may cover a part of a word only.
            covered = covered or [word for word in words if word.holds(box)]
            _append(words, box, covered, marks.address_after("".join(word.text for word in covered), one.text))


def _runs_on(first: Box, second: Box) -> bool:
    """A link that wraps is one annotation for each line."""
    height = first.bottom - first.top
    return first.y < second.y < first.y + 2 * height and second.right < first.left


def _append(words: list[Word], box: Box, covered: list[Word], text: str) -> None:
    if covered:
        covered[-1].after += text
    elif text:
        _insert(words, box, text.strip())


def _insert(words: list[Word], box: Box, text: str) -> None:
    line_bottom = min(box.bottom, box.top + 3 * USUAL_SIZE)
    beside = [at for at, word in enumerate(words) if box.top <= word.y <= line_bottom and word.is_upright]
    before = [at for at in beside if words[at].x < box.left]
    if before:
        place = (near := max(before, key=lambda at: words[at].right)) + 1
    elif beside:
        place = near = min(beside, key=lambda at: words[at].left)
    else:
        above = [at for at, word in enumerate(words) if word.y < box.top]
        place, near = max(above, key=lambda at: (round(words[at].baseline), at), default=-1) + 1, None
    size, baseline = (USUAL_SIZE, box.top + USUAL_SIZE) if near is None else (words[near].size, words[near].baseline)
    right = min(box.right, box.left + len(text) * size / 2)
    words.insert(place, Word(box.left, baseline - size, right, baseline + size / 4, text, size, baseline))


def _read(pdf: Any, one: Any) -> Iterator[Annotation]:
    raw.FPDFAnnot_GetRect(one, rect := raw.FS_RECTF())
    edges, kind = (rect.left, rect.bottom, rect.right, rect.top), raw.FPDFAnnot_GetSubtype(one)
    if kind == raw.FPDF_ANNOT_LINK:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(one))
        if size := action and raw.FPDFAction_GetURIPath(pdf, action, None, 0):
            raw.FPDFAction_GetURIPath(pdf, action, address := create_string_buffer(size), size)
            yield Annotation("link", edges, address.value.decode(errors="replace"))
    elif kind == raw.FPDF_ANNOT_WIDGET:
        if text := _field_text(pdf.formenv, one):
            yield Annotation("text", edges, text)
    elif kind != raw.FPDF_ANNOT_POPUP:
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            yield from (Annotation("struck", line) for line in list(_marked_lines(one)) or [edges])
        if text := _text(raw.FPDFAnnot_GetStringValue, one, b"Contents"):
            yield Annotation("text" if kind == raw.FPDF_ANNOT_FREETEXT else "comment", edges, text)


def _marked_lines(one: Any) -> Iterator[tuple[float, float, float, float]]:
    for at in range(raw.FPDFAnnot_CountAttachmentPoints(one)):
        raw.FPDFAnnot_GetAttachmentPoints(one, at, quad := raw.FS_QUADPOINTSF())
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield min(xs), min(ys), max(xs), max(ys)


def _field_text(form: Any, one: Any) -> str:
    if not form:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, one)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return marks.check_box(raw.FPDFAnnot_IsChecked(form, one))
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, one))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, one, at)]:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, one, at) for at in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, one) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return "***"
    return _text(raw.FPDFAnnot_GetFormFieldValue, form, one)


def _text(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace").rstrip("\0"))
