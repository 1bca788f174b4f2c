"""Renders a model's Markdown safely: raw HTML in it stays text, and no image is fetched."""

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from apps.core.markdown.layout import Span, lay_out
from apps.core.markdown.parser import parse
from apps.core.text import one_line

_TAGS = {"bold": "strong", "italic": "em", "strikethrough": "s", "code": "code", "pre": "code", "text_link": "a"}
_TAGS |= {"blockquote": "blockquote", "spoiler": "span"}
_LINK = '<a href="{}" rel="noreferrer nofollow" target="_blank">'


def as_html(markdown: str) -> SafeString:
    """A page of its own, with real headings, lists and tables."""
    return mark_safe("".join(map(_html_of, parse(markdown))))


def as_words(markdown: str) -> str:
    return one_line(lay_out(markdown).text)


def as_in_a_chat(markdown: str) -> SafeString:
    """Laid out as in Telegram, for an element that keeps its white space."""
    formatted, html, position = lay_out(markdown), [], 0
    opened: list[Span] = []
    for span in [*formatted.spans, None]:
        start = span.start if span else len(formatted.text)
        while opened and opened[-1].end <= start:
            closed = opened.pop()
            html += [escape(formatted.text[position : closed.end]), f"</{_TAGS[closed.kind]}>"]
            position = closed.end
        html.append(escape(formatted.text[position:start]))
        position = start
        if span:
            html.append(format_html(_LINK, span.detail) if span.kind == "text_link" else f"<{_TAGS[span.kind]}>")
            opened.append(span)
    return mark_safe("".join(html))


def _html_of(token: Token) -> str:
    tag = "h4" if token.type.startswith("heading") else token.tag
    match token.type:
        case "text":
            return escape(token.content).replace("\n", "<br>")
        case "code_inline" | "code_block":
            return f"<{tag}>{escape(token.content)}</{tag}>"
        case "link_open":
            return format_html(_LINK, token.attrs["href"])
        case "list_item_open" if token.markup != "•":
            return format_html('<li data-marker="{}">', token.markup)
    return "" if token.hidden else f"</{tag}>" if token.nesting < 0 else f"<{tag}>"
