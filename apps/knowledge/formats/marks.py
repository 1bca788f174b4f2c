"""How formatting that changes meaning is written in plain text. Every reader uses the same marks."""

import re
from collections.abc import Iterable
from itertools import groupby

from apps.core.text import one_line

# Each of these stands where something was left out.
PICTURE, OBJECT, SYMBOL = "[picture]", "[embedded object]", "[symbol]"
LONGEST_ADDRESS = 600

_RAISED = dict(zip("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", strict=True))
_LOWERED = dict(zip("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))
_NEEDS_NO_RAISING = re.compile(r"st|nd|rd|th|[*†‡®™©°]+|\[.*\]")
_ONE_TERM = re.compile(r"\d+|\w|[^\W\d]+|\([^()]*\)")
_PADDED = re.compile(r"(\s*)(.*\S|)(\s*)", re.DOTALL)


def marked(text: str, mark: str) -> str:
    """The text as "struck", "raised" or "lowered". Any other mark leaves it as it is."""
    before, core, after = padded[0] if (padded := _PADDED.findall(text)) else ("", "", "")
    if not core or not mark or (mark == "raised" and _NEEDS_NO_RAISING.fullmatch(core)):
        return text
    if mark == "struck":
        return before + "\n".join(f"[struck out: {line}]" for line in core.split("\n") if line.strip()) + after
    small, sign = (_RAISED, "^") if mark == "raised" else (_LOWERED, "_")
    return before + ("".join(map(small.__getitem__, core)) if set(core) <= set(small) else f"{sign}({core})") + after


def joined(parts: Iterable[tuple[str, str]]) -> str:
    """Join texts with their marks. Editors split a word at any letter, so neighbours with one mark are one text."""
    groups = groupby((part for part in parts if part[0]), key=lambda part: part[1])
    return "".join(marked("".join(text for text, _ in group), mark) for mark, group in groups)


def address_after(text: str, address: str) -> str:
    """What to write after a link's text: nothing if the text is the address, or if no person could follow it."""
    address = address.strip()
    bare = re.sub(r"^(https?://|mailto:|tel:)", "", address, flags=re.IGNORECASE)
    if not address or re.match(r"#|javascript:|data:|blob:|cid:", address, re.IGNORECASE):
        return ""
    if text.strip().rstrip("/.,") in (address.rstrip("/"), bare.rstrip("/")):
        return ""
    return f" ({address})" if len(address) <= LONGEST_ADDRESS else " (a link whose address is too long to keep)"


def picture(description: str) -> str:
    return f"[picture: {one_line(description)}]" if description.strip() else PICTURE


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def term(formula: str) -> str:
    """A part of a formula, in brackets unless it is one number or name."""
    return formula if _ONE_TERM.fullmatch(formula := formula.strip()) else f"({formula})"


def fraction(above: str, below: str) -> str:
    return f"({term(above)}/{term(below)})"


def root(degree: str, inside: str) -> str:
    return f"root({degree}, {inside})" if degree.strip() else f"√({inside})"


def with_scripts(base: str, below: str, above: str) -> str:
    """An exponent of several signs gets brackets, so that the next factor is not read as a part of it."""
    scripts = (("_", below.strip()), ("^", above.strip()))
    return base + "".join(f"{sign}({text})" for sign, text in scripts if text)
