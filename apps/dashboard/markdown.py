"""Renders a model's Markdown safely: raw HTML in it stays text, and no image is fetched."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_TASKLISTS | pyromark.Options.ENABLE_STRIKETHROUGH
_TAGS = {"Paragraph": "p", "Heading": "h4", "BlockQuote": "blockquote", "CodeBlock": "pre", "HtmlBlock": "pre"}
_TAGS |= {"List": "ul", "Item": "li", "Table": "table", "TableHead": "tr", "TableRow": "tr", "TableCell": "td"}
_TAGS |= {"Emphasis": "em", "Strong": "strong", "Strikethrough": "s"}
_MARKS = {"SoftBreak": "<br>", "HardBreak": "<br>", "Rule": "<hr>"}
_WEB_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\((https?://[^\s()]{1,2000})\)")
_OPENING = '<a href="{}" rel="noreferrer nofollow" target="_blank">'


def as_html(markdown: str) -> SafeString:
    html, closers = [], []
    for kind, value in _events(markdown):
        if kind == "Start":
            opening, closer = _tags_of(*_named(value))
            html.append(opening)
            closers.append(closer)
        elif kind == "End":
            html.append(closers.pop())
        elif kind == "TaskListMarker":
            html.append("☑ " if value else "☐ ")
        else:
            html.append(
                _MARKS.get(kind) or (format_html("<code>{}</code>", value) if kind == "Code" else escape(value))
            )
    return mark_safe("".join(html))


def as_words(markdown: str) -> str:
    return " ".join("".join(value if kind in ("Text", "Code") else " " for kind, value in _events(markdown)).split())


def with_links(text: str) -> SafeString:
    """The text escaped as written, with only its Markdown links rendered."""
    plain, *rest = _WEB_LINK.split(text)
    links = zip(rest[1::3], rest[::3], rest[2::3], strict=True)
    return format_html("{}{}", plain, format_html_join("", _OPENING + "{}</a>{}", links))


def _events(markdown: str) -> Iterator[tuple[str, Any]]:
    return map(_named, pyromark.events(markdown, options=_OPTIONS))


def _named(event: Any) -> tuple[str, Any]:
    return (event, "") if isinstance(event, str) else next(iter(event.items()))


def _tags_of(name: str, details: Any) -> tuple[str, str]:
    if name == "Link" and re.match("https?://", details["dest_url"]):
        return format_html(_OPENING, details["dest_url"]), "</a>"
    if name == "List" and details is not None:
        return format_html('<ol start="{}">', details), "</ol>"
    return (f"<{_TAGS[name]}>", f"</{_TAGS[name]}>") if name in _TAGS else ("", "")
