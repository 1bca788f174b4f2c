"""Telegram's formatting as Markdown, where it changes the meaning: links, struck-out words, quotations and dates.

An entity is a dict from the Bot API, an export or Telethon, each of which has its own names for the same things.
"""

import re
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from apps.core.text import one_line

Node = dict[str, Any]

QUOTE_EDGE = "\ufdd0"  # Unicode keeps this code for a program's own use.

_ADDRESSES = {"url": "", "href": "", "email": "mailto:", "email_address": "mailto:", "phone": "tel:"}
_ADDRESSES |= {"phone_number": "tel:", "user_id": "tg://user?id="}
_MARKS = re.compile(r'\]\(\w+:\S*(?: "[^"\n]*")?\)|\[|~~|^> ', re.MULTILINE)


def formatted(text: str, entities: Any) -> str:
    """Applies entities whose offsets and lengths count UTF-16 units."""
    if not (found := sorted(filter(_has_a_place, nodes(entities)), key=lambda one: (one["offset"], -one["length"]))):
        return text
    units = text.replace(QUOTE_EDGE, " ").encode("utf-16-le", "surrogatepass")
    opening, closing, quoted_until = defaultdict[int, str](str), defaultdict[int, str](str), 0
    for entity in found:
        start, end = 2 * entity["offset"], min(2 * (entity["offset"] + entity["length"]), len(units))
        if start >= end or (is_quote(entity) and start < quoted_until):
            continue
        before, after = marks_of(entity, _decoded(units[start:end]))
        if is_quote(entity):
            before, after, quoted_until = QUOTE_EDGE, QUOTE_EDGE, end
        if after:
            opening[start], closing[end] = opening[start] + before, after + closing[end]
    cuts = sorted({0, *opening, *closing})
    pieces = zip(cuts, [*cuts[1:], len(units)], strict=True)
    return with_quotes("".join(closing[at] + opening[at] + _decoded(units[at:end]) for at, end in pieces))


def with_marks(entity: Node, words: str) -> str:
    """For a text that comes in parts, each with its own entity."""
    before, after = marks_of(entity, words)
    return f"{before}{words}{after}" if words else address_in(entity)


def with_quotes(text: str) -> str:
    """Each line between two QUOTE_EDGEs gets "> ", so that it is not taken for the sender's own words."""
    parts, lines = text.split(QUOTE_EDGE), []
    for number, part in enumerate(parts):
        if number % 2:
            lines += [f"> {line}" for line in part.splitlines()]
        elif part := part.removeprefix("\n") if number else part:
            lines.append(part.removesuffix("\n") if number < len(parts) - 1 else part)
    return "\n".join(lines)


def without_marks(text: str) -> str:
    return _MARKS.sub("", text)


def marks_of(entity: Node, words: str) -> tuple[str, str]:
    """What goes before and after the entity's words."""
    if "strike" in _kind_of(entity):
        return "~~", "~~"
    if moment := moment_in_words(entity.get("unix_time") or ("date" in _kind_of(entity) and entity.get("date"))):
        return "", f" ({moment})"
    address = address_in(entity)
    if not address or words.strip() == re.sub("^(mailto|tel):", "", address):
        return "", ""
    name = name_of(entity.get("user")).replace('"', "'")
    return "[", f']({address} "{name}")' if name not in words else f"]({address})"


def address_in(entity: Node) -> str:
    user, action = entity.get("user"), entity.get("type")
    given = entity | (action if isinstance(action, dict) else {})  # Telethon keeps a button's address in its type.
    if isinstance(user, dict):
        given["user_id"] = user.get("id")
    found = ((scheme, given.get(key)) for key, scheme in _ADDRESSES.items())
    return next((f"{scheme}{one_line(str(one))}" for scheme, one in found if one and isinstance(one, str | int)), "")


def is_shown_in(address: str, text: str) -> bool:
    """Whether the text spells the address out, perhaps without its scheme."""
    bare = re.escape(re.sub(r"^(https?://|mailto:|tel:)", "", address).rstrip("/"))
    return bool(re.search(rf"(?<![\w.-]){bare}(?!/?[\w-]|\.\w)", text, re.IGNORECASE))


def is_quote(entity: Node) -> bool:
    return "blockquote" in _kind_of(entity)


def moment_in_words(moment: Any) -> str:
    """In UTC, since whoever reads a message does not know the chat's time zone yet."""
    if type(moment) is int and 0 < moment < 2**33:
        moment = datetime.fromtimestamp(moment, UTC)
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if isinstance(moment, datetime) else ""


def name_of(party: Any) -> str:
    """Of a user, a chat or a contact."""
    parts = map(party.get, ("title", "first_name", "last_name")) if isinstance(party, dict) else ()
    return one_line(" ".join(part for part in parts if isinstance(part, str)))


def nodes(value: Any) -> list[Node]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _kind_of(entity: Node) -> str:
    kind = entity.get("_") or entity.get("type")
    return kind.lower() if isinstance(kind, str) else ""


def _has_a_place(entity: Node) -> bool:
    return all(isinstance(entity.get(key), int) and entity[key] >= 0 for key in ("offset", "length"))


def _decoded(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")
