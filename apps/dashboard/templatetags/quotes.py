"""Highlighting the words of a message that memory rests on."""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from apps.chats.models import Message
from apps.memory.inspection import Row
from apps.memory.sheet import Span

register = template.Library()

AROUND_A_QUOTE = 200  # Characters.


@register.filter
def with_quotes(message: Message, spans: Iterable[Span] | None) -> SafeString:
    """The text with its quotes marked. Spans are offsets into `content`, where a photo's description comes first."""
    shift = len(message.content) - len(message.text.rstrip())
    return _marked(message.text, [(start - shift, end - shift) for start, end in spans or ()])


@register.filter
def as_source_of(message: Message, row: Row) -> SafeString:
    """The message's content, cut to the part around the row's quote."""
    content, (start, end) = message.content, row.spans.get(message.seq, (0, 0))
    first, last = max(start - AROUND_A_QUOTE, 0), max(end + AROUND_A_QUOTE, 2 * AROUND_A_QUOTE)
    shown = _marked(content[first:last], [(start - first, end - first)])
    return format_html("{}{}{}", "…" * (first > 0), shown, "…" * (last < len(content)))


def _marked(text: str, spans: Iterable[Span]) -> SafeString:
    pieces, position = list[tuple[str]](), 0
    for start, end in sorted(spans):
        if (start := max(start, position)) < end:
            pieces += [(text[position:start],), (format_html("<mark>{}</mark>", text[start:end]),)]
            position = end
    return format_html_join("", "{}", [*pieces, (text[position:],)])
