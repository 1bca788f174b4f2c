"""Keeps a bot's fields in step with its memory prompt, so that a field keeps its id through a rename."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.core.database import requires_transaction
from apps.core.errors import Refusal
from apps.memory.field_changes import adopt_notes, follow_daily_switch
from apps.memory.kinds import Kind, daily_kind, guess_kinds
from apps.memory.labelled_lines import FieldLine, IgnoredLine, Reason
from apps.memory.models import Field
from apps.memory.overview import refresh_bot
from apps.memory.prompt import fold, parse_prompt
from apps.memory.renames import FORMER, Renames, match_fields
from apps.memory.sheet import Column, Layout


@dataclass(frozen=True)
class Choices:
    """What the owner says about a prompt's fields, by label. The rest stays as it is stored, or is guessed."""

    daily: Collection[str] | None = None  # Every daily field.
    kinds: Mapping[str, Kind] | None = None
    renames: Renames | None = None


def fields_of(bot: Bot) -> QuerySet[Field]:
    return Field.objects.filter(bot=bot, position__isnull=False).order_by("position")


def layout_of(bot: Bot) -> Layout:
    fields = fields_of(bot).values_list("id", "label", "hint", "daily", "summed")
    return Layout(tuple(Column(*field) for field in fields), bot.memory_prompt)


def labels_of(bot: Bot) -> dict[UUID | None, str]:
    """The labels of all the fields that the bot ever had, since retired fields still have entries."""
    return dict(Field.objects.filter(bot=bot).values_list("id", "label"))


def kind_of(field: Field | Column) -> Kind:
    return Kind.of(field.daily, field.summed)


def ignored_lines_of(bot: Bot) -> list[IgnoredLine]:
    """The prompt's ignored lines, plus those that parse as fields now but did not when the prompt was saved."""
    parsed, stored = parse_prompt(bot.memory_prompt), {fold(column.label) for column in layout_of(bot).columns}
    unsaved = [line for line in parsed.fields if fold(line.label) not in stored]
    return [*parsed.ignored, *(IgnoredLine(f"{line.label}: {line.hint}".strip(), Reason.UNSAVED) for line in unsaved)]


def choices_that_restore(layout: Layout) -> Choices:
    """Choices that give each field of `layout` back its kind and values, even if it has been renamed since."""
    labels = {fold(line.label) for line in parse_prompt(layout.prompt).fields}
    columns = [column for column in layout.columns if fold(column.label) in labels]
    return Choices(kinds={one.label: kind_of(one) for one in columns}, renames={one.label: one.id for one in columns})


def planned_layout(bot: Bot, prompt: str, choices: Choices) -> Layout:
    """The layout that saving this prompt would give. Nothing is stored."""
    return _layout(prompt, (field for field, _old in _plan(bot, prompt, choices)))


@requires_transaction
def sync_fields(bot: Bot, choices: Choices) -> Layout:
    """Brings the stored fields in line with the memory prompt that has just been saved."""
    plan, moved = _plan(bot, bot.memory_prompt, choices), False
    Field.objects.filter(bot=bot).update(position=None)
    for field, old in plan:
        field.save()
        if old and field.daily != old.daily:
            follow_daily_switch(bot, field)
            moved = True
        if not (old and old.position is not None and fold(old.label) == fold(field.label)):
            moved |= adopt_notes(bot, field)
    _mark_former_labels(bot, {fold(field.label) for field, _old in plan})
    if moved:
        refresh_bot(bot)
    return _layout(bot.memory_prompt, (field for field, _old in plan))


def _mark_former_labels(bot: Bot, taken: set[str]) -> None:
    """Appends FORMER to a retired field's label if it is taken, so that a bot's labels stay unique."""
    for field in Field.objects.filter(bot=bot, position=None).order_by(Length("label")):
        label = field.label
        while fold(label) in taken:
            label += FORMER
        taken.add(fold(label))
        if label != field.label:
            Field.objects.filter(id=field.id).update(label=label)


def _plan(bot: Bot, prompt: str, choices: Choices) -> list[tuple[Field, Field | None]]:
    """Pairs each field as it will be saved with its stored state, which is None for a new field."""
    parsed, stored = parse_prompt(prompt), list(Field.objects.filter(bot=bot))
    _check(choices, parsed.fields, stored)
    matches, plan = match_fields(stored, parsed.fields, choices.renames or {}), []
    for position, (line, match, guess) in enumerate(zip(parsed.fields, matches, guess_kinds(parsed), strict=True)):
        field = copy.copy(match.field) or Field(workspace_id=bot.workspace_id, bot=bot)
        kind = _chosen_kind(line, choices, kind_of(match.field) if match.field else guess)
        field.label, field.hint, field.position = line.label, line.hint, position
        field.daily, field.summed = kind.daily, kind == Kind.SUMMED
        plan.append((field, match.field))
    return plan


def _chosen_kind(line: FieldLine, choices: Choices, otherwise: Kind) -> Kind:
    for label, kind in (choices.kinds or {}).items():
        if fold(label) == fold(line.label):
            return kind
    if choices.daily is None:
        return otherwise
    if fold(line.label) not in map(fold, choices.daily):
        return Kind.LASTING
    return otherwise if otherwise.daily else daily_kind(line.label, line.hint)


def _check(choices: Choices, lines: Sequence[FieldLine], stored: list[Field]) -> None:
    known = {fold(line.label) for line in lines}
    given = {"daily_fields": choices.daily, "field_kinds": choices.kinds, "renamed_fields": choices.renames}
    for name, labels in given.items():
        for label in labels or ():
            if fold(label) not in known:
                raise Refusal(_("The memory prompt has no field called “%(label)s”.") % {"label": label}, field=name)
    for label, kind in (choices.kinds or {}).items():
        if choices.daily is not None and kind.daily != (fold(label) in map(fold, choices.daily)):
            mistake = _("daily_fields and field_kinds disagree on whether “%(label)s” is daily.")
            raise Refusal(mistake % {"label": label}, field="field_kinds")
    continued = [field_id for field_id in (choices.renames or {}).values() if field_id]
    if not {field.id for field in stored}.issuperset(continued):
        raise Refusal(_("This bot never had a field with that id."), field="renamed_fields")
    if len(set(continued)) < len(continued):
        raise Refusal(_("Only one field can keep the values of another."), field="renamed_fields")


def _layout(prompt: str, fields: Iterable[Field]) -> Layout:
    return Layout(tuple(Column(one.id, one.label, one.hint, one.daily, one.summed) for one in fields), prompt)
