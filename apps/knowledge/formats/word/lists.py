"""The numbers of a DOCX's lists, such as "4.2.". Word stores only the rules for them, and counts as it draws."""

import re
from dataclasses import dataclass, replace
from typing import Any

from apps.knowledge.formats.numerals import numeral
from apps.knowledge.formats.symbols import as_drawn
from apps.knowledge.formats.word.package import Part, is_on, number, tag, value
from apps.knowledge.formats.word.styles import Styles

LONGEST_PATTERN = 60

_TELLING_BULLETS = "✓✔✗✘☐☑☒"


@dataclass(frozen=True)
class _Level:
    pattern: str = ""  # Such as "%1.%2.", where each figure stands for a level's count.
    form: str = "decimal"
    start: int = 1
    is_legal: bool = False  # Then every level is written in figures: "2.1" under "Article II".


class Lists:
    """Give it every paragraph of the body, in order."""

    def __init__(self, document: Part, styles: Styles) -> None:
        self._styles = styles
        self._lists: dict[str, tuple[str, dict[int, _Level]]] = {}  # By id: whose counts it shares, and its levels.
        self._restarts: dict[str, list[int]] = {}
        self._counts: dict[str, dict[int, int]] = {}
        for part in document.parts("numbering"):
            self._read(part.xml)

    def number_of(self, paragraph: Any) -> str:
        """With a space after it, or empty."""
        holders = [paragraph, *self._styles.of_paragraph(paragraph)]
        list_id, depth = _setting(holders, "w:numId"), number(_setting(holders, "w:ilvl"), 0)
        shared, levels = self._lists.get(list_id, ("", {}))
        if depth not in levels:
            return ""
        if levels[depth].form == "bullet":
            sign = levels[depth].pattern
            return f"{sign} " if sign and sign in _TELLING_BULLETS else "-" * (depth + 1) + " "
        restarted = self._restarts.pop(list_id, [])
        counts = {
            at: count for at, count in self._counts.get(shared, {}).items() if at <= depth and at not in restarted
        }
        counts[depth] = counts.get(depth, levels[depth].start - 1) + 1
        self._counts[shared] = counts

        def written(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, _Level())
            return numeral(counts.get(at, level.start), "decimal" if levels[depth].is_legal else level.form)

        return (re.sub(r"%([1-9])", written, levels[depth].pattern) + " ").lstrip()

    def _read(self, numbering: Any) -> None:
        abstract = {one.get(tag("w:abstractNumId")): one for one in numbering.findall(tag("w:abstractNum"))}
        kinds = {key: _levels_in(one) for key, one in abstract.items()}
        # A list may only name a list style, whose levels another one defines.
        borrowed = {key: value(one, "w:numStyleLink") for key, one in abstract.items()}
        defined = {style: key for key, one in abstract.items() if (style := value(one, "w:styleLink"))}
        for one in numbering.findall(tag("w:num")):
            list_id, shared = one.get(tag("w:numId")), value(one, "w:abstractNumId")
            shared = defined.get(borrowed.get(shared, ""), shared)
            levels = kinds.get(shared, {}) | _levels_in(one)
            for override in one.findall(tag("w:lvlOverride")):
                depth = number(override.get(tag("w:ilvl"), ""), 0)
                if depth in levels and (start := value(override, "w:startOverride")):
                    levels[depth] = replace(levels[depth], start=number(start, 1))
                    self._restarts.setdefault(list_id, []).append(depth)
            self._lists[list_id] = shared, levels


def _setting(holders: list[Any], name: str) -> str:
    return next((found for holder in holders if (found := value(holder, f"w:pPr/w:numPr/{name}"))), "")


def _levels_in(element: Any) -> dict[int, _Level]:
    return {
        number(level.get(tag("w:ilvl"), ""), 0): _Level(
            as_drawn(value(level, "w:lvlText")[:LONGEST_PATTERN], _bullet_font(level)),
            value(level, "w:numFmt"),
            number(value(level, "w:start"), 0),
            is_on(level.find(tag("w:isLgl"))),
        )
        for level in element.iter(tag("w:lvl"))
    }


def _bullet_font(level: Any) -> str:
    fonts = level.find(tag("w:rPr/w:rFonts"))
    return str(fonts.get(tag("w:ascii"), "")) if fonts is not None and value(level, "w:numFmt") == "bullet" else ""
