"""Having the model judge a batch of messages, and checking what it cites."""

import re
from collections.abc import Sequence

from django.utils import timezone
from pydantic import BaseModel

from apps.asking.models import Candidate, Inquiry
from apps.asking.search_words import terms_for
from apps.billing.metering import Caller
from apps.core.days import day_in_words
from apps.core.prompts import render_prompt
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.search.excerpts import excerpt

LONGEST_LINE = 800

_MATCH = object_schema(id={"type": "integer"}, quote={"type": "string"})
_PIECE = re.compile(r"[^\W_]+")
_ELLIPSIS = re.compile(r"…|\.{3}")


class Citation(BaseModel):
    id: int
    quote: str


class Verdict(BaseModel):
    matches: list[Citation]


def judge(caller: Caller, inquiry: Inquiry, batch: Sequence[Candidate]) -> None:
    """Sets each one's `matches` and quote. Those that a false citation may have meant stay unjudged."""
    terms, zone = terms_for(inquiry), inquiry.bot.zone
    lines = [
        (timezone.localdate(one.message.sent_at, zone), excerpt(one.message.content, terms, LONGEST_LINE))
        for one in batch
    ]
    today = day_in_words(timezone.localdate(inquiry.created_at, zone))
    verdict = ask_for_json(
        caller,
        instructions=render_prompt("asking_judge", has_period=bool(inquiry.days)),
        material=render_prompt("asking_material", question=inquiry.question, today=today, lines=lines),
        schema=object_schema(matches=list_schema(_MATCH)),
        shape=Verdict,
    )
    numbered, doubted = dict(enumerate(batch, 1)), set[int]()
    for cited in verdict.matches[: 2 * len(batch)]:
        if (one := numbered.get(cited.id)) and (span := span_of(cited.quote, one.message.content)):
            one.matches, one.edited_at, (one.quote_start, one.quote_end) = True, one.message.edited_at, span
        else:  # Either the words or the number is wrong.
            doubted.update(
                [cited.id], (n for n, other in numbered.items() if span_of(cited.quote, other.message.content))
            )
    for number, one in numbered.items():
        if not (one.matches or number in doubted):
            one.matches = False


def span_of(quote: str, text: str) -> tuple[int, int] | None:
    """Where the text holds the quote, whatever its case and punctuation. An ellipsis in it may skip words."""
    parts, start, end = filter(str.strip, _ELLIPSIS.split(quote[:LONGEST_LINE])), None, 0
    for part in parts:
        pattern = r"[\W_]+".join(_PIECE.findall(part)) or re.escape(part.strip())
        if not (found := re.compile(re.sub("[еёЕЁ]", "[её]", pattern), re.IGNORECASE).search(text, end)):
            return None
        start, end = found.start() if start is None else start, found.end()
    return None if start is None else (start, end)
