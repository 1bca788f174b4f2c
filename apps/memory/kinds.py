"""Guesses a field's kind from the memory prompt's words alone, so that it is instant and needs no model."""

import re
from enum import StrEnum

from apps.core.text import fold_case
from apps.memory import kind_words as words
from apps.memory.labelled_lines import FieldLine
from apps.memory.prompt import ParsedPrompt


class Kind(StrEnum):
    LASTING = "lasting"
    SUMMED = "summed"  # Daily, and adds up: steps, a list of meals.
    MEASURED = "measured"  # Daily, and the latest reading replaces the last: weight, mood.

    @classmethod
    def of(cls, daily: bool, summed: bool) -> "Kind":
        return cls.LASTING if not daily else cls.SUMMED if summed else cls.MEASURED

    @property
    def daily(self) -> bool:
        return self != Kind.LASTING


def guess_kinds(parsed: ParsedPrompt) -> list[Kind]:
    """Guesses a kind for each field. A field is lasting unless something shows that it is daily."""
    prose = _plain(parsed.prose)
    sentences = re.split(r"[.!?;\n]", prose)
    resets = [one for one in sentences if words.EVERY_DAY.search(one) and not words.NEGATION.search(one)]
    verdicts = [_is_daily(field, resets, parsed.fields[0].heading) for field in parsed.fields]
    kinds = [daily_kind(field.label, field.hint) for field in parsed.fields]
    is_a_diary = bool(resets or words.DIARY.search(prose)) or (True, Kind.SUMMED) in zip(verdicts, kinds, strict=True)
    return [
        kind if verdict or (verdict is None and is_a_diary and _suits_a_diary(field)) else Kind.LASTING
        for field, verdict, kind in zip(parsed.fields, verdicts, kinds, strict=True)
    ]


def daily_kind(label: str, hint: str) -> Kind:
    """Guesses whether a daily field is summed or measured. The default is summed, which overwrites nothing."""
    label, hint = _plain(label), _plain(hint)
    if words.TIMES.search(label) or words.TIMES.search(hint) or words.EPISODES.search(label):
        return Kind.SUMMED
    if words.SCALE.search(hint) or words.STATE.search(label):
        return Kind.MEASURED
    if words.TALLY.search(label) or (words.EVENT.search(label) and not words.READING.search(label)):
        return Kind.SUMMED
    is_a_reading = words.READING.search(label) or words.READING.search(hint) or words.STATE.search(hint)
    return Kind.MEASURED if is_a_reading else Kind.SUMMED


def _is_daily(field: FieldLine, resets: list[str], first_heading: str) -> bool | None:
    """Whether the field is daily, checking the strongest signs first. None if there is no sign either way."""
    label, hint, heading = _plain(field.label), _plain(field.hint), _plain(field.heading)
    if words.TODAY.search(label):
        return True
    if words.GOAL_OR_HABIT.search(label) or (words.NOT_OF_A_DAY.search(hint) and not words.TODAY.search(hint)):
        return False
    if words.TODAY.search(hint) and not words.GOAL_OR_HABIT.search(hint):
        return True
    if words.LASTING_THING.search(words.EVERY_DAY.sub("", label)) and not words.DEED.search(label):
        return False
    if any(re.search(rf"\b{re.escape(label)}\b", sentence) for sentence in resets):
        return True
    # A "Diary" title at the top also covers lasting fields such as a name, so only a later one marks daily fields.
    opens_the_diary = words.DIARY.search(heading) and field.heading != first_heading
    if _is_a_heading(heading) and not words.NEGATION.search(heading):
        if opens_the_diary or words.EVERY_DAY.search(heading) or words.TODAY.search(heading):
            return True
        if words.PERMANENT.search(heading):
            return False
    return _is_daily_by_its_words(label, hint)


def _is_daily_by_its_words(label: str, hint: str) -> bool | None:
    both = f"{label} / {hint}"
    if words.DEED.search(label) or words.TIMES.search(label):
        return not words.LONGER_THAN_A_DAY.search(hint)
    is_tracked = words.READING.search(label) or words.TALLY.search(label)
    is_counted = words.TIMES.search(hint) or (is_tracked and words.EVERY_DAY.search(hint))
    if words.GOAL_OR_HABIT.search(hint) or (words.HABIT.search(both) and not is_counted):
        return False
    if is_tracked or words.EVERY_DAY.search(both):
        return True
    if words.DEED.search(hint) or words.SCALE.search(hint):
        return True
    if words.COUNT_OF_DEEDS.search(label) or words.EFFORT.search(hint) or words.TIMES.search(hint):
        return True
    if words.AMOUNT.search(both) and (words.EVENT.search(label) or words.TALLY.search(hint) or words.PAST.search(both)):
        return True
    return True if words.FEELING.search(hint) or (words.EVENT.search(label) and words.STATE.search(label)) else None


def _suits_a_diary(field: FieldLine) -> bool:
    label, hint = _plain(field.label), _plain(field.hint)
    return bool(words.EVENT.search(label) or words.PAST.search(label) or words.HOW_MUCH.search(f"{label} / {hint}"))


def _is_a_heading(text: str) -> bool:
    """A sentence such as "The user writes every day." says nothing of the fields below it."""
    return text.endswith(":") or len(text.split()) <= 5


def _plain(text: str) -> str:
    return fold_case(text).replace("’", "'").replace("_", " ")
