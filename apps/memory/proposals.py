"""What the model proposes for a chat's memory, and which of it code accepts."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, ValidationError, ValidatorFunctionWrapHandler, field_validator

from apps.core.text import one_line
from apps.core.words import mostly_within, stems
from apps.llm.answers import choice_schema, list_schema, object_schema
from apps.llm.errors import BadAnswer
from apps.memory.amounts import amount_in
from apps.memory.estimates import marked, may_be_estimated
from apps.memory.prompt import LONGEST_LABEL, fold
from apps.memory.quotes import find_quote, has_words
from apps.memory.sheet import Changes, Fact, Layout, Sheet, Slot, Span
from apps.memory.units import WORD, unit_called

FARTHEST_DAY = 366
_NO_VALUE = frozenset({"", "—", "–", "-", "…", "...", "?", "n/a", "null", "unknown", "неизвестно", "нет данных"})
_NEXT_ITEM = re.compile(r";|,\s| (?:and|и) ")
_WORD_OR_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*|\w+")
_QUOTATION_MARKS = re.compile(r"""["'«»“”„‘’\\]""")
_ONE_QUESTION = re.compile(r"[^.,!?\n]+\?+")
_NONE_AT_ALL = re.compile(
    r"n['’]t\b|(?:did|do|does|has|have|was)nt\b|(?<![\d.,:])0(?![\d.,:]\d)|\b(?:no(?:t|ne|thing|pe)?|nah|never|zero|without|нет?|неа|ни|без)\b"
    r"|\b(?:skip|miss|refus|forg[oe]t|stay|rest|fast|quit|sober|clean|free|ничего|нисколько|н[оу]л[ья]|пропус|отказ|забы"
    r"|отдых|дома|голода|брос|трезв)",
    re.IGNORECASE,
)


class Removal(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sources: list[int] | None = None  # Not asked for if the batch has one message.
    label: str
    about: str | None = None
    days_ago: int | None = 0
    quote: str | list[str] | None = None

    @property
    def quotes(self) -> list[str]:
        """The quotes that hold any words. Models give one, a list, or a dash for none."""
        return list(filter(has_words, [self.quote] if isinstance(self.quote, str) else self.quote or []))


class Update(Removal):
    value: str | list[str] | None
    corrects: bool | None = None


class TraitUpdate(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    value: str | None
    source: int | None = None


class Sighting(BaseModel):
    """A message that meets one of the conditions that the model was asked to look out for."""

    quote: str
    condition: int


class Proposal(BaseModel):
    set: list[Update]
    remove: list[Removal] = []
    profile: list[TraitUpdate] = []
    alerts: list[Sighting] = []

    @field_validator("profile", "alerts", mode="wrap")
    @classmethod
    def _without_bad_extras(cls, given: Any, read: ValidatorFunctionWrapHandler) -> Any:
        """Drops what is malformed in these, so that the rest of the memory update still applies."""
        kept = []
        for one in given if isinstance(given, list) else ():
            with suppress(ValidationError):
                kept += read([one])
        return kept


@dataclass(frozen=True)
class Said:
    """A message of the batch. The model knows it by its number in the batch, counted from 1."""

    seq: int
    text: str
    is_correction: bool = False
    replies_to: str = ""


@dataclass(frozen=True)
class Situation:
    day: date
    layout: Layout
    sheet: Sheet
    batch: Sequence[Said]
    unseen: frozenset[Slot] = frozenset()  # Filled slots that the prompt did not show.
    edited: Mapping[Slot, int] = field(default_factory=dict)  # The chat's last seq when a member edited the slot.
    pinned: frozenset[Slot] = frozenset()
    late: bool = False  # The batch is a skipped message, and memory has read later ones.
    dated: bool = True  # False if the day on which the batch was said is unknown.
    context: str = ""  # The earlier messages that the prompt showed.
    # The seqs of the batch's messages that were sent before the slot's latest source.
    overtaken: Mapping[Slot, set[int]] = field(default_factory=dict)


def schema_for(
    layout: Layout, labels: Sequence[str], messages: int, *, profile: bool, conditions: int
) -> dict[str, Any]:
    """Only the keys that this bot and chat need: each extra one is something for a small model to get wrong."""
    label = {"type": "string"} if layout.allows_notes else choice_schema(labels)
    number = {"type": "integer", "enum": list(range(1, messages + 1))}
    place, source = ({"sources": list_schema(number)}, {"source": number}) if messages > 1 else ({}, {})
    trait = object_schema(label={"type": "string"}, value={"type": "string"}, **source)
    if layout.names:
        place["about"] = {"type": ["string", "null"]}
    if layout.has_days:
        place["days_ago"] = {"type": "integer"}
    quote = {"type": "string"}  # First, so that the model reads the message before it looks at the memory.
    corrects = {"corrects": {"type": "boolean"}} if layout.has_sums else {}
    sighting = object_schema(quote=quote, condition={"type": "integer", "enum": list(range(1, conditions + 1))})
    return object_schema(
        set=list_schema(object_schema(quote=quote, label=label, value={"type": "string"}, **corrects, **place)),
        remove=list_schema(object_schema(quote=quote, label=label, **place)),
        **({"profile": list_schema(trait)} if profile else {}),
        **({"alerts": list_schema(sighting)} if conditions else {}),
    )


def days_to_show(proposal: Proposal, situation: Situation) -> set[date]:
    """The days on which the proposal changes a value that the model was not shown, and so could not build on."""
    places = ((item, _place(item, situation)) for item in (*proposal.remove, *proposal.set))
    blind = ((item, place[0]) for item, place in places if place and place[0] in situation.unseen)
    return {slot.day for item, slot in blind if slot.day and not _is_a_new_reading(item, slot, situation)}


def accept(proposal: Proposal, situation: Situation) -> Changes:
    """Returns the accepted changes. Raises BadAnswer if every proposed one lacks a valid message, person or day."""
    items: list[Removal] = [*proposal.remove, *proposal.set]
    placed = [(item, place) for item in items if (place := _place(item, situation))]
    if items and not placed:
        raise BadAnswer("No change names a message of the batch.")
    changes: Changes = {}
    for item, (slot, cited) in placed:
        old = situation.sheet.get(slot)
        if slot in situation.pinned or not (old or slot.field or situation.layout.allows_notes):
            continue
        said, quotes = _evidence(item, cited, situation)
        if not said or (slot.day and not situation.dated) or _is_an_invented_zero(item, said, proposal):
            continue
        if quotes and isinstance(item, Update) and _answers_a_question(_value_of(item), slot, said, situation):
            continue
        if all(one.seq <= situation.edited.get(slot, 0) and not one.is_correction for one in said):
            continue
        if old and _is_newer(old, slot, said, situation) and not _only_adds(item, old, slot, situation):
            continue
        if not old and all(one.seq in situation.overtaken.get(slot, ()) for one in said):
            continue
        if not isinstance(item, Update):
            if old and slot not in situation.unseen:
                changes[slot] = None
        elif fact := _updated(item, slot, said, situation, changes.get(slot)):
            changes[slot] = replace(fact, quotes={**fact.quotes, **quotes})
        elif old and _value_of(item) == old.value and changes.get(slot, old) is None:
            del changes[slot]  # The model removed the value and set it again, so nothing changes.
    return changes


def _evidence(item: Removal, cited: list[Said], situation: Situation) -> tuple[list[Said], dict[int, Span]]:
    """Returns a change's source messages and the quote's spans in them. Both are empty if the quote was made up."""
    if not (quoted := item.quotes):
        return cited, {}
    value = _value_of(item) if isinstance(item, Update) else ""
    for some in (cited, [one for one in situation.batch if one not in cited]):  # Models miscount messages.
        if spans := {one.seq: span for one in some for quote in quoted if (span := find_quote(quote, one.text))}:
            return cited if some is cited else [one for one in some if one.seq in spans], spans
    # The quote may be translated, span several messages, or come from a replied-to message or an unedited text.
    text = " ".join(f"{one.replies_to} {one.text}" for one in cited)
    holds = any(find_quote(quote, text) for quote in quoted) or mostly_within(stems(value), stems(text))
    return cited if holds or cited[0].is_correction else [], {}


def _is_an_invented_zero(item: Removal, said: list[Said], proposal: Proposal) -> bool:
    """Small models fill every count that nobody mentioned with 0, and quote for it the words of another change."""
    if not (isinstance(item, Update) and item.quotes and (amount := amount_in(_value_of(item))) and amount.number == 0):
        return False
    if any(_NONE_AT_ALL.search(one.text) or stems(item.label) & stems(one.text) for one in said):
        return False
    if all(len(stems(one.text)) <= 2 for one in said):  # A greeting says nothing about any count.
        return True
    quote = _quoted_words(item)
    others = (_quoted_words(other) for other in proposal.set if other is not item)
    return any(quote and other and (quote <= other or other <= quote) for other in others)


def _quoted_words(item: Removal) -> frozenset[str]:
    return stems(" ".join(item.quotes))


def _answers_a_question(value: str, slot: Slot, said: list[Said], situation: Situation) -> bool:
    """Asked "what do I weigh?", a small model gives today an earlier day's value, or a reading from a reply."""
    if not (slot.day and (column := situation.layout.column_of(slot))):
        return False
    copied = any(other.field == slot.field and fact.value == value for other, fact in situation.sheet.items())
    copied = copied or (not column.summed and bool(stems(value)) and stems(value) <= stems(situation.context))
    only_asked = all(_ONE_QUESTION.fullmatch(one.text.strip()) for one in said)
    return copied and only_asked and not any(stems(value) & stems(one.text) for one in said)


def _is_a_new_reading(item: Removal, slot: Slot, situation: Situation) -> bool:
    """Whether one number replaces another in a measured field, such as weight, where the old one is not needed."""
    column, old = situation.layout.column_of(slot), situation.sheet[slot]
    measured = isinstance(item, Update) and column and not column.summed and amount_in(_value_of(item))
    return bool(measured and amount_in(old.value))


def _is_newer(old: Fact, slot: Slot, said: list[Said], situation: Situation) -> bool:
    by_seq = situation.late and not slot.day and max(old.sources, default=0) > said[0].seq
    return by_seq or all(one.seq in situation.overtaken.get(slot, ()) for one in said)


def _only_adds(item: Removal, old: Fact, slot: Slot, situation: Situation) -> bool:
    """A day's total takes its items in any order. Any other value must keep all that it says."""
    if not isinstance(item, Update):
        return False
    if slot.day and (column := situation.layout.column_of(slot)) and column.summed:
        return not item.corrects
    return set(_WORD_OR_NUMBER.findall(fold(old.value))) <= set(_WORD_OR_NUMBER.findall(fold(_value_of(item))))


def _place(item: Removal, situation: Situation) -> tuple[Slot, list[Said]] | None:
    numbers = [1] if item.sources is None and len(situation.batch) == 1 else item.sources or []
    said = [situation.batch[number - 1] for number in numbers if 1 <= number <= len(situation.batch)]
    label, days_ago = _label_of(item, situation.layout), item.days_ago or 0
    if not (said and 0 < len(label) <= LONGEST_LABEL):
        return None
    column = situation.layout.column(label)
    if not (column and column.daily):
        days_ago = 0
    subjects = _people_called(item.about, situation.layout)
    if len(subjects) != 1 or not 0 <= days_ago <= FARTHEST_DAY:
        return None
    return situation.layout.slot(label, subjects[0], situation.day - timedelta(days=days_ago)), said


def _people_called(about: str | None, layout: Layout) -> list[UUID | None]:
    if not (about and layout.names):
        return [None]
    wanted = about.strip("[] ").casefold()
    exact: list[UUID | None] = [person for person, name in layout.names.items() if name.casefold() == wanted]
    return exact or [person for person, name in layout.names.items() if set(wanted.split()) <= _name_words(name)]


def _name_words(name: str) -> set[str]:
    return {word.strip("()") for word in name.casefold().split()}


def _updated(item: Update, slot: Slot, said: list[Said], situation: Situation, earlier: Fact | None) -> Fact | None:
    value, old = _value_of(item), situation.sheet.get(slot)
    column = situation.layout.column(_label_of(item, situation.layout))
    # Small models copy the hint. But a hint may be an example, and then a user may really say just that.
    copied = column and fold(value.strip("<>")) == fold(column.hint)
    if value.casefold() in _NO_VALUE or (copied and not any(value.casefold() in one.text.casefold() for one in said)):
        return None
    if column and may_be_estimated(column, situation.layout.prompt):
        value = marked(value, old.value if old else "", " ".join(one.text for one in said))
    if old and value == old.value:
        # Models repeat entries that did not change. Only a message that really says it again becomes a source.
        said = [one for one in said if mostly_within(stems(value), stems(one.text)) and one.seq not in old.sources]
        if not said:
            return None
    elif old and slot in situation.unseen and not _is_a_new_reading(item, slot, situation):
        value = f"{old.value}; {value}"
    elif old and column and column.summed and item.corrects is False and not said[0].is_correction:
        value = _with_earlier_items(value, old.value)
    sources = frozenset(one.seq for one in said).union(*(fact.sources for fact in (old, earlier) if fact))
    label = "" if slot.field else old.label if old else _label_of(item, situation.layout)
    day = situation.day if situation.dated else None
    return Fact(value, sources, label, day, {**(old.quotes if old else {}), **(earlier.quotes if earlier else {})})


def _with_earlier_items(value: str, old: str) -> str:
    """Small models write the day's latest meal in place of its list. A total is left as the model has summed it."""
    if (total := amount_in(value)) and not total.word:
        return value
    written = [_things_in(item) for item in _NEXT_ITEM.split(value)]
    earlier = ((item.strip(), _things_in(item)) for item in _NEXT_ITEM.split(old))
    lost = [item for item, things in earlier if not any(things <= new or new <= things for new in written)]
    return ", ".join([*lost, value])


def _things_in(item: str) -> frozenset[str]:
    """The stems of the item's words, without numbers and units."""
    return stems(" ".join(word for word in re.findall(WORD, item) if not unit_called(word)))


def _label_of(item: Removal, layout: Layout) -> str:
    """Where no enum holds a model to a field's label, it may change or drop the label's quotation marks."""
    if layout.column(label := plain_label(item.label)):
        return label
    alike = [column.label for column in layout.columns if _unquoted(column.label) == _unquoted(label)]
    return alike[0] if len(alike) == 1 else label


def _unquoted(label: str) -> str:
    return fold(_QUOTATION_MARKS.sub("", label))


def plain_label(label: str) -> str:
    """Strips the remark, such as "(since …)", that the update prompt puts after a label and that models copy."""
    return one_line(re.sub(r"\((?:since|newer|pinned) [^()]*\)", " ", label).replace(":", " "))


def _value_of(item: Update) -> str:
    """Small models copy a whole line of the memory, such as "Weight: —", which would pass for a value."""
    value = one_line(", ".join(item.value) if isinstance(item.value, list) else item.value or "")
    label, colon, rest = value.partition(":")
    return rest.strip() if colon and fold(plain_label(label)) == fold(plain_label(item.label)) else value
