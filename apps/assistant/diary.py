"""Which periods of the diary a reply is given."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from apps.chats.models import Message
from apps.memory.diary_report import Asked
from apps.memory.profile import speakers_of
from apps.memory.store import RECENT_DAYS, Reading
from apps.search.dates import Days
from apps.search.periods import periods_in
from apps.search.terms import terms_of

MOST_PERIODS = 3
FEW_TERMS = 3
FOLLOWS_WITHIN = timedelta(minutes=30)


def asked_of_the_diary(memory: Reading, new: Sequence[Message], history: Sequence[Message]) -> Asked | None:
    """The periods that the messages ask about. A short follow-up ("and my weight?") reuses the last question's."""
    if not any(slot.day for slot in memory.sheet if memory.layout.has_place_for(slot)):
        return None
    text = "\n".join(message.text for message in new)
    periods = _periods(text, memory.day)
    before = next((message for message in reversed(history) if message.addressed), None)
    is_short = "?" in text and len(terms_of(text[:500])) <= FEW_TERMS
    if not periods and is_short and before and new[0].sent_at - before.sent_at < FOLLOWS_WITHIN:
        periods = _periods(before.text, memory.day)
    return Asked(periods, text, speakers_of(new)) if periods else None


def trace_of(asked: Asked) -> dict[str, Any]:
    return {"periods": [[str(one.first), str(one.last)] for one in asked.periods]}


def asked_in(trace: dict[str, Any], new: Sequence[Message]) -> Asked | None:
    periods = [Days(*map(date.fromisoformat, span)) for span in trace.get("periods", ())]
    return Asked(periods, "\n".join(message.text for message in new), speakers_of(new)) if periods else None


def _periods(text: str, today: date) -> list[Days]:
    """The periods that the text names, except a single recent day, which memory shows anyway."""
    named = periods_in(text, today)
    return [one for one in named if one.first != one.last or (today - one.last).days > RECENT_DAYS][:MOST_PERIODS]
