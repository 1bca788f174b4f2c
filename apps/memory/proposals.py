"""What the model proposes for a chat's memory, and which of it code accepts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, ValidationError, ValidatorFunctionWrapHandler, field_validator

from apps.core.text import one_line
from apps.core.words import mostly_within, stems
from apps.llm.answers import list_schema, object_schema
from apps.llm.errors import BadAnswer
from apps.memory.prompt import LONGEST_LABEL, fold
from apps.memory.sheet import Changes, Fact, Layout, Sheet, Slot

FARTHEST_DAY = 366
_NO_VALUE = frozenset({"", "—", "–", "-", "…", "...", "?", "n/a", "null", "unknown", "неизвестно", "нет данных"})


class Removal(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sources: list[int]
    label: str
    about: str | None = None
    days_ago: int | None = 0


class Update(Removal):
    value: str | list[str] | None


class TraitUpdate(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    value: str | None
    source: int


class Proposal(BaseModel):
    set: list[Update]
    remove: list[Removal] = []
    profile: list[TraitUpdate] = []

    @field_validator("profile", mode="wrap")
    @classmethod
    def _without_a_bad_profile(cls, given: Any, read: ValidatorFunctionWrapHandler) -> Any:
        """A slip there must not cost the chat its memory update."""
        with suppress(ValidationError):
            return read(given)
        return []


@dataclass(frozen=True)
class Said:
    """A message of the batch. The model knows it by its number in the batch, counted from 1."""

    seq: int
    text: str
    is_correction: bool = False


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


def schema_for(layout: Layout, labels: Sequence[str], messages: int, *, profile: bool) -> dict[str, Any]:
    """Only the keys that this bot and chat need: each extra one is something for a small model to get wrong."""
    label: dict[str, Any] = {"type": "string"} if layout.allows_notes else {"type": "string", "enum": list(labels)}
    number = {"type": "integer", "enum": list(range(1, messages + 1))}
    place = {"sources": list_schema(number)}
    trait = object_schema(label={"type": "string"}, value={"type": "string"}, source=number)
    if layout.names:
        place["about"] = {"type": ["string", "null"]}
    if layout.has_days:
        place["days_ago"] = {"type": "integer"}
    return object_schema(
        set=list_schema(object_schema(label=label, value={"type": "string"}, **place)),
        remove=list_schema(object_schema(label=label, **place)),
        **({"profile": list_schema(trait)} if profile else {}),
    )


def accept(proposal: Proposal, situation: Situation) -> Changes:
    """The changes that pass. Raises BadAnswer when there are some, yet none names a real message, person and day."""
    items: list[Removal] = [*proposal.remove, *proposal.set]
    placed = [(item, place) for item in items if (place := _place(item, situation))]
    if items and not placed:
        raise BadAnswer("No change names a message of the batch.")
    changes: Changes = {}
    for item, (slot, said) in placed:
        old = situation.sheet.get(slot)
        if slot in situation.pinned or not (old or slot.field or situation.layout.allows_notes):
            continue
        if all(one.seq <= situation.edited.get(slot, 0) and not one.is_correction for one in said):
            continue
        if situation.late and old and not slot.day and _drops_newer(item, old, said):
            continue
        if not isinstance(item, Update):
            if old and slot not in situation.unseen:
                changes[slot] = None
        elif fact := _updated(item, slot, said, situation, changes.get(slot)):
            changes[slot] = fact
        elif old and _value_of(item) == old.value and changes.get(slot, old) is None:
            del changes[slot]  # Both removed and set to what it was: it stays.
    return changes


def _drops_newer(item: Removal, old: Fact, said: list[Said]) -> bool:
    adds = isinstance(item, Update) and stems(old.value) <= stems(_value_of(item))
    return max(old.sources, default=0) > said[0].seq and not adds


def _place(item: Removal, situation: Situation) -> tuple[Slot, list[Said]] | None:
    said = [situation.batch[number - 1] for number in item.sources if 1 <= number <= len(situation.batch)]
    label, days_ago = _label_of(item), item.days_ago or 0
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
    column = situation.layout.column(_label_of(item))
    # Small models copy the hint. But a hint may be an example, and then a user may really say just that.
    copied = column and fold(value.strip("<>")) == fold(column.hint)
    if value.casefold() in _NO_VALUE or (copied and not any(value.casefold() in one.text.casefold() for one in said)):
        return None
    if old and value == old.value:
        # Models repeat entries that did not change. Only a message that really says it again becomes a source.
        said = [one for one in said if mostly_within(stems(value), stems(one.text)) and one.seq not in old.sources]
        if not said:
            return None
    elif old and slot in situation.unseen:
        value = f"{old.value}; {value}"
    sources = frozenset(one.seq for one in said).union(*(fact.sources for fact in (old, earlier) if fact))
    return Fact(value, sources, "" if slot.field else old.label if old else _label_of(item))


def _label_of(item: Removal) -> str:
    return one_line(item.label.replace(":", " "))


def _value_of(item: Update) -> str:
    return one_line(", ".join(item.value) if isinstance(item.value, list) else item.value or "")
