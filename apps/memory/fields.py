"""Keeps a bot's fields in step with its memory prompt, so that a field keeps its id through a rename."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.core.prepared import prepared
from apps.memory.models import Field
from apps.memory.overview import refresh_bot
from apps.memory.prompt import FieldLine, fold, parse_prompt
from apps.memory.reslotting import adopt_notes, follow_daily_switch
from apps.memory.sheet import Column, Layout

Renames = Mapping[str, UUID]  # The field that a label continues, where the label and hint do not show it.


def fields_of(bot: Bot | UUID) -> QuerySet[Field]:
    return Field.objects.filter(bot=bot, position__isnull=False).order_by("position")


def layout_of(bot: Bot) -> Layout:
    return Layout(tuple(Column(*field) for field in _columns(bot.id)), bot.memory_prompt)


@prepared
def _columns(bot_id: UUID) -> QuerySet[Field, tuple[UUID, str, str, bool, bool]]:
    return fields_of(bot_id).values_list("id", "label", "hint", "daily", "summed")


def labels_of(bot: Bot) -> dict[UUID | None, str]:
    """Of every field that the bot ever had, since their entries are still stored."""
    return dict(Field.objects.filter(bot=bot).values_list("id", "label"))


def match_fields(
    stored: Sequence[Field], lines: Sequence[FieldLine], renames: Renames | None = None
) -> list[Field | None]:
    """For each line of a new prompt, the stored field that it continues: as told, by its label, or else by its hint.

    A wrong match would show one field's values under another's label in every chat, so a doubtful one is no match.
    """
    by_id, labels = {field.id: field for field in stored}, {fold(line.label) for line in lines}
    wanted = {fold(label): field_id for label, field_id in (renames or {}).items() if fold(label) in labels}
    told = {label: by_id.pop(field_id) for label, field_id in wanted.items() if field_id in by_id}
    free = sorted(by_id.values(), key=lambda field: field.position is not None)
    by_label = {fold(field.label): field for field in free} | told
    matches = [by_label.get(fold(line.label)) for line in lines]
    gone = [field for field in stored if field.position is not None and field not in matches]
    new = [position for position, match in enumerate(matches) if match is None]
    for position in new:
        hint = fold(lines[position].hint)
        olds = [field for field in gone if fold(field.hint) == hint]
        rivals = sum(fold(lines[other].hint) == hint for other in new)
        if len(olds) == rivals == 1 and (hint or olds[0].position == position):
            matches[position] = olds[0]
    return matches


def planned_layout(bot: Bot, prompt: str, daily: Collection[str] | None, renames: Renames | None) -> Layout:
    """The layout that saving this prompt would give. Nothing is stored."""
    return _layout(prompt, (field for field, _old in _plan(bot, prompt, daily, renames)))


def sync_fields(bot: Bot, daily: Collection[str] | None = None, renames: Renames | None = None) -> Layout:
    """Call in the transaction that saved the prompt. `daily` names every daily field; None changes no switch."""
    plan, moved = _plan(bot, bot.memory_prompt, daily, renames), False
    Field.objects.filter(bot=bot).update(position=None)
    for field, old in plan:
        field.save()
        if old and field.daily != old.daily:
            follow_daily_switch(bot, field)
            moved = True
        if not (old and old.position is not None and fold(old.label) == fold(field.label)):
            moved |= adopt_notes(bot, field)
    if moved:
        refresh_bot(bot)
    return _layout(bot.memory_prompt, (field for field, _old in plan))


def _plan(
    bot: Bot, prompt: str, daily: Collection[str] | None, renames: Renames | None
) -> list[tuple[Field, Field | None]]:
    """Each field as it will be, and as it is now."""
    lines, stored = parse_prompt(prompt).fields, list(Field.objects.filter(bot=bot))
    for name, labels in (("daily_fields", daily), ("renamed_fields", renames)):
        for label in labels or ():
            if fold(label) not in {fold(line.label) for line in lines}:
                raise Refusal(_("The memory prompt has no field called “%(label)s”.") % {"label": label}, field=name)
    if not {field.id for field in stored}.issuperset((renames or {}).values()):
        raise Refusal(_("This bot never had a field with that id."), field="renamed_fields")
    plan = []
    for position, (line, old) in enumerate(zip(lines, match_fields(stored, lines, renames), strict=True)):
        field = copy.copy(old) or Field(workspace_id=bot.workspace_id, bot=bot)
        field.label, field.hint, field.position = line.label, line.hint, position
        if daily is not None:
            field.daily = fold(line.label) in map(fold, daily)
        plan.append((field, old))
    return plan


def _layout(prompt: str, fields: Iterable[Field]) -> Layout:
    return Layout(tuple(Column(one.id, one.label, one.hint, one.daily, one.summed) for one in fields), prompt)
