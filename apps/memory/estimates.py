"""Estimates: values that nobody stated, which the model works out at the owner's request. They begin with MARK."""

import functools
import re

from apps.core.words import mostly_within, stems
from apps.memory.amounts import amount_in
from apps.memory.sheet import Column

MARK = "≈"

_ASKS = re.compile(
    r"\b(?:estimat|approx|rough|guess|calculat|comput(?:e|ed)\b|deriv|infer|work (?:\w+ )?out\b(?= the| from| how)"
    r"|assess|your (?:own )?(?:judg|opinion|rating)|оцен(?:и|ив|ен|оч|к[ауи](?!\W+(?:от |по шкале|из )?\s*\d))"
    r"|примерн|приблиз|ориентировоч|прики[дн]"
    r"|на глаз|(?:по|под|рас|вы)?счита[йт]|рассчит|расч[её]т|вычисл|предполож)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:no|not|never|don['’]t|without|не|без|никаких)\b(?:\W+\w+){0,2}\W*$", re.IGNORECASE)
_VAGUE = re.compile(r"^(?:(?:[~≈]|about |around |approx\w*\.? |около |примерно |приблизительно ) *)+", re.IGNORECASE)


def is_estimate(value: str) -> bool:
    return value.startswith(MARK)


@functools.lru_cache(maxsize=2048)
def asks_for_estimates(text: str) -> bool:
    sentences = _sentences(text)
    return any(not _FORBIDS.search(one[: found.start()]) for one in sentences for found in _ASKS.finditer(one))


def may_be_estimated(column: Column, prompt: str) -> bool:
    """Whether the field's label or hint asks for an estimate, or a sentence that names the field does."""
    naming = (one for one in _sentences(prompt) if ":" not in one and stems(column.label) & stems(one))
    return any(map(asks_for_estimates, (column.label, column.hint, *naming)))


def marked(value: str, old: str, said: str) -> str:
    """Adds MARK to a value that the messages do not state, because models forget to."""
    return value if _is_stated(value, old, said) else MARK + _VAGUE.sub("", value)


def _is_stated(value: str, old: str, said: str) -> bool:
    if (amount := amount_in(value)) is None:
        return mostly_within(stems(value), stems(f"{said} {'' if is_estimate(old) else old}"))
    amounts = map(amount_in, re.findall(r"\d+(?:[.,]\d+| \d{3}\b)*", said))
    stated = {one.number for one in amounts if one}
    before = None if is_estimate(old) else amount_in(old)
    return amount.number in stated or (before is not None and amount.number - before.number in {0, *stated})


def _sentences(text: str) -> list[str]:
    return re.split(r"[\n!?;]|\.\s", text)
