"""Keeps a bot's fields in step with its memory prompt, so that a field keeps its id through a rename."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import QuerySet

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.memory.models import Field
from apps.memory.prompt import FieldLine, fold, parse_prompt
from apps.memory.reslotting import adopt_notes, follow_daily_switch


def fields_of(bot: Bot) -> QuerySet[Field]:
    return Field.objects.filter(bot=bot, position__isnull=False).order_by("position")


def labels_of(bot: Bot) -> dict[UUID | None, str]:
    """Of every field that the bot ever had, since their entries are still stored."""
    return dict(Field.objects.filter(bot=bot).values_list("id", "label"))


def match_fields(stored: Sequence[Field], lines: Sequence[FieldLine]) -> list[Field | None]:
    """For each line of a new prompt, the stored field that it continues: by its label, or else by its hint.

    A wrong match would show one field's values under another's label in every chat, so a doubtful one is no match.
    """
    by_label = {fold(field.label): field for field in sorted(stored, key=lambda field: field.position is not None)}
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


def sync_fields(bot: Bot, daily: Collection[str] | None = None) -> None:
    """Call in the transaction that saved the prompt. `daily` names every daily field; None changes no switch."""
    lines = parse_prompt(bot.memory_prompt).fields
    for label in daily or ():
        if fold(label) not in {fold(line.label) for line in lines}:
            raise Refusal(f"The memory prompt has no field called {label!r}.", field="daily_fields")
    stored = list(Field.objects.filter(bot=bot))
    Field.objects.filter(bot=bot).update(position=None)
    for position, (line, match) in enumerate(zip(lines, match_fields(stored, lines), strict=True)):
        field = match or Field(workspace_id=bot.workspace_id, bot=bot)
        was_daily, had_its_label = field.daily, field.position is not None and fold(field.label) == fold(line.label)
        field.label, field.hint, field.position = line.label, line.hint, position
        if daily is not None:
            field.daily = fold(line.label) in map(fold, daily)
        field.save()
        if match and field.daily != was_daily:
            follow_daily_switch(bot, field)
        if not had_its_label:
            adopt_notes(bot, field)
