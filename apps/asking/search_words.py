"""The terms that a question is searched by: its own, and those that the model adds."""

import functools

from pydantic import BaseModel

from apps.asking.models import Inquiry
from apps.billing.metering import Caller
from apps.core.prompts import render_prompt
from apps.core.text import one_line
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.search.cues import TALK
from apps.search.dates import dates_in
from apps.search.terms import LONGEST_WORD, terms_of

MOST_WORDS = 30
MOST_TERMS = 50

_ABOUT_PEOPLE = """
anyone anybody someone somebody everyone everybody people client customer user list else ever
нибудь либо люди человек клиент пользователь список упоминать упомянуть
"""
_ABOUT_PERIODS = """
last past previous since day week weekend month quarter year today yesterday
последний прошлый течение день неделя выходные месяц квартал год сегодня вчера
"""


class Widening(BaseModel):
    words: list[str]
    about_silence: bool = False
    date_is_subject: bool = False


def widen(caller: Caller, inquiry: Inquiry) -> Widening:
    flags = {name: {"type": "boolean"} for name in ("about_silence", "date_is_subject")}
    answer = ask_for_json(
        caller,
        instructions=render_prompt("asking_words", most=MOST_WORDS),
        material=render_prompt("asking_material", question=inquiry.question),
        schema=object_schema(words=list_schema({"type": "string"}), **flags),
        shape=Widening,
    )
    words = dict.fromkeys(word for word in map(one_line, answer.words) if 0 < len(word) <= LONGEST_WORD)
    return answer.model_copy(update={"words": list(words)[:MOST_WORDS]})


def terms_for(inquiry: Inquiry) -> list[str]:
    """Without the words that only make it a question about people and days, which any message might hold."""
    subject, framing = inquiry.question, TALK | _terms(_ABOUT_PEOPLE)
    if inquiry.days:
        subject, framing = dates_in(subject, inquiry.created_at.date())[1], framing | _terms(_ABOUT_PERIODS)
    terms = dict.fromkeys(terms_of(" ".join([subject, *(inquiry.words or ())])))
    return [term for term in terms if term not in framing][:MOST_TERMS]


@functools.cache
def _terms(words: str) -> frozenset[str]:
    return frozenset(terms_of(words))
