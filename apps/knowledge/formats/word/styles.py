"""The formatting that a paragraph or a run has, itself or through its style."""

import re
from collections.abc import Iterator
from typing import Any

from apps.knowledge.formats.word.package import Part, number, tag, value

MOST_BASE_STYLES = 10


class Styles:
    def __init__(self, document: Part) -> None:
        styles = (style for part in document.parts("styles") for style in part.xml.findall(tag("w:style")))
        self._styles = {style.get(tag("w:styleId")): style for style in styles}

    def chain(self, style_id: str) -> Iterator[Any]:
        """A style, and then those that it is based on."""
        for _ in range(MOST_BASE_STYLES):
            if (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = value(style, "w:basedOn")

    def of_paragraph(self, paragraph: Any) -> list[Any]:
        return list(self.chain(value(paragraph, "w:pPr/w:pStyle")))

    def of_run(self, run: Any, paragraph_styles: list[Any]) -> dict[str, Any]:
        """The run's properties by tag."""
        holders = [run, *self.chain(value(run, "w:rPr/w:rStyle")), *paragraph_styles]
        return {one.tag: one for holder in reversed(holders) for own in holder.findall(tag("w:rPr")) for one in own}

    def heading_level(self, paragraph: Any) -> int:
        """From an outline level or a built-in style's name, which is English in every locale. 0 for other text."""
        for holder in (paragraph, *self.of_paragraph(paragraph)):
            name = value(holder, "w:name").lower()
            if found := re.fullmatch(r"title|heading (\d)", name):
                return int(found[1] or 0) + 1
            if name.startswith("toc"):
                break
            if outline := value(holder, "w:pPr/w:outlineLvl"):
                return number(outline, 9) + 2 if number(outline, 9) < 9 else 0
        return 0
