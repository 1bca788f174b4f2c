"""Which periods of the diary a reply is given."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from apps.chats.models import Message
from apps.memory.diary_report import GENERIC_TERMS, Asked
from apps.memory.profile import speakers_of
from apps.memory.store import RECENT_DAYS, Reading
from apps.search.dates import Days
from apps.search.periods import EVER, periods_in
from apps.search.terms import terms_of

MOST_PERIODS = 3
FEW_TERMS = 3
FOLLOWS_WITHIN = timedelta(minutes=30)

_ASKS_FOR_FIGURES = re.compile(
    r"\b(?:summary|weekly|monthly|average|trend|statistics|stats|итог|сводк|статистик|динамик|в среднем)", re.IGNORECASE
)
_ASKS_FOR_A_TOTAL = re.compile(r"\b(?:in total|altogether|overall|всего|в сумме)\b", re.IGNORECASE)


def asked_of_the_diary(memory: Reading, new: Sequence[Message], history: Sequence[Message]) -> Asked | None:
    if not any(slot.day for slot in memory.sheet if memory.layout.has_place_for(slot)):
        return None
    text = "\n".join(message.text for message in new)
    if named := periods_in(text, memory.day):
        periods = _worth_reporting(named, memory.day)
    else:
        periods = _followed_up(text, new[0], history, memory.day) or _usual_periods(text, memory)
    return Asked(periods, text, speakers_of(new)) if periods else None


def _followed_up(text: str, first: Message, history: Sequence[Message], today: date) -> list[Days]:
    """Short questions such as "and my weight?" go on with the period of the message that they follow."""
    for before in (message for message in reversed(history) if message.addressed):
        is_short = "?" in text and len(terms_of(text[:500])) <= FEW_TERMS
        if not is_short or first.sent_at - before.sent_at >= FOLLOWS_WITHIN:
            break
        if periods := _worth_reporting(periods_in(before.text, today), today):
            return periods
        text, first = before.text, before
    return []


def _usual_periods(text: str, memory: Reading) -> list[Days]:
    """People word a period in more ways than code can read, so a request for figures gets the likeliest ones."""
    labels = {term for column in memory.layout.columns if column.daily for term in terms_of(column.label)}
    names_a_field = "?" in text and labels & {*terms_of(text[:500])} - GENERIC_TERMS
    if not (names_a_field or _ASKS_FOR_FIGURES.search(text)):
        return []
    recent = [Days(memory.day - timedelta(days=days - 1), memory.day) for days in (7, 30)]
    return [*recent, Days(EVER, memory.day)] if _ASKS_FOR_A_TOTAL.search(text) else recent


def trace_of(asked: Asked) -> dict[str, Any]:
    return {"periods": [[str(one.first), str(one.last)] for one in asked.periods]}


def asked_in(trace: dict[str, Any], new: Sequence[Message]) -> Asked | None:
    periods = [Days(*map(date.fromisoformat, span)) for span in trace.get("periods", ())]
    return Asked(periods, "\n".join(message.text for message in new), speakers_of(new)) if periods else None


def _worth_reporting(named: list[Days], today: date) -> list[Days]:
    """Leaves out a single recent day, which memory shows anyway."""
    return [one for one in named if one.first != one.last or (today - one.last).days > RECENT_DAYS][:MOST_PERIODS]
