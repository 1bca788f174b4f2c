"""The numbers of a DOCX's lists, such as "4.2.". Word stores only the rules for them, and counts as it draws."""

import re
import string
from dataclasses import dataclass, replace
from typing import Any

from docx.oxml import parse_xml
from docx.oxml.ns import qn

LONGEST_PATTERN = 60
MOST_BASE_STYLES = 10

_ALPHABETS = {"Letter": string.ascii_lowercase, "russian": "абвгдежзиклмнопрстуфхцчшщыэюя"}
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


@dataclass(frozen=True)
class _Level:
    pattern: str = ""  # Such as "%1.%2.", where each figure stands for a level's count.
    form: str = "decimal"
    start: int = 1


class Lists:
    """Give it every paragraph of the body, in order."""

    def __init__(self, numbering_xml: bytes, styles: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in styles.findall(qn("w:style"))}
        self._lists: dict[str, tuple[str, dict[int, _Level]]] = {}  # By id: whose counts it shares, and its levels.
        self._restarts: dict[str, list[int]] = {}
        self._counts: dict[str, dict[int, int]] = {}
        self._numbers: dict[Any, str] = {}  # A paragraph of a nested table is asked for more than once.
        if numbering_xml:
            self._read(parse_xml(numbering_xml))

    def number_of(self, paragraph: Any) -> str:
        """With a space after it, or empty."""
        if paragraph not in self._numbers and (number := self._count(paragraph)):
            self._numbers[paragraph] = number
        return self._numbers.get(paragraph, "")

    def _count(self, paragraph: Any) -> str:
        list_id, depth = self._setting(paragraph, "w:numId"), _number(self._setting(paragraph, "w:ilvl"), 0)
        shared, levels = self._lists.get(list_id, ("", {}))
        if depth not in levels or levels[depth].form == "bullet":
            return ""
        restarted = self._restarts.pop(list_id, [])
        counts = {
            at: count for at, count in self._counts.get(shared, {}).items() if at <= depth and at not in restarted
        }
        counts[depth] = counts.get(depth, levels[depth].start - 1) + 1
        self._counts[shared] = counts

        def written(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, _Level())
            return _written(counts.get(at, level.start), level.form)

        return (re.sub(r"%([1-9])", written, levels[depth].pattern) + " ").lstrip()

    def _read(self, numbering: Any) -> None:
        kinds = {one.get(qn("w:abstractNumId")): _levels_in(one) for one in numbering.findall(qn("w:abstractNum"))}
        for one in numbering.findall(qn("w:num")):
            list_id, shared = one.get(qn("w:numId")), _value(one, "w:abstractNumId")
            levels = kinds.get(shared, {}) | _levels_in(one)
            for override in one.findall(qn("w:lvlOverride")):
                depth = _number(override.get(qn("w:ilvl"), ""), 0)
                if depth in levels and (start := _value(override, "w:startOverride")):
                    levels[depth] = replace(levels[depth], start=_number(start, 1))
                    self._restarts.setdefault(list_id, []).append(depth)
            self._lists[list_id] = shared, levels

    def _setting(self, paragraph: Any, name: str) -> str:
        """The paragraph's own, or else that of its style or a base style."""
        holder, style = paragraph, _value(paragraph, "w:pPr", "w:pStyle")
        for _ in range(MOST_BASE_STYLES):
            if (found := _value(holder, "w:pPr", "w:numPr", name)) or (holder := self._styles.get(style)) is None:
                return found
            style = _value(holder, "w:basedOn")
        return ""


def _levels_in(element: Any) -> dict[int, _Level]:
    return {
        _number(level.get(qn("w:ilvl"), ""), 0): _Level(
            _value(level, "w:lvlText")[:LONGEST_PATTERN],
            _value(level, "w:numFmt"),
            _number(_value(level, "w:start"), 0),
        )
        for level in element.iter(qn("w:lvl"))
    }


def _written(count: int, form: str) -> str:
    text = "" if form in ("none", "bullet") else f"{count:02}" if form == "decimalZero" else str(count)
    letters = next((letters for name, letters in _ALPHABETS.items() if name in form), "")
    if 0 < count <= 10 * len(letters):  # After z come aa and bb.
        text = letters[(count - 1) % len(letters)] * ((count - 1) // len(letters) + 1)
    elif "Roman" in form and 0 < count < 400:
        text = ""
        for sign, worth in _ROMAN.items():
            times, count = divmod(count, worth)
            text += sign * times
    return text.upper() if "upper" in form.lower() else text


def _value(element: Any, *path: str) -> str:
    found = element.find("/".join(map(qn, path)))
    return "" if found is None else str(found.get(qn("w:val"), ""))


def _number(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else default
