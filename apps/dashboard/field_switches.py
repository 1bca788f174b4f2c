"""The list beside the memory prompt: the fields read from it, each with its daily switch."""

from dataclasses import dataclass, field
from itertools import zip_longest
from uuid import UUID

from django.http import QueryDict

from apps.bots.models import Bot
from apps.memory.fields import match_fields
from apps.memory.models import Field
from apps.memory.prompt import parse_prompt


@dataclass(frozen=True)
class Switch:
    label: str
    hint: str
    daily: bool
    is_new: bool = False  # Neither its label nor its hint is that of a stored field.
    continues: Field | None = None  # The stored field whose values it keeps, if that has another label.


@dataclass(frozen=True)
class Switches:
    rows: list[Switch]
    allows_notes: bool
    spare: list[Field] = field(default_factory=list)  # Stored fields that a new one could continue.

    @property
    def daily(self) -> list[str]:
        return [row.label for row in self.rows if row.daily]

    @property
    def renames(self) -> dict[str, UUID]:
        return {row.label: row.continues.id for row in self.rows if row.is_new and row.continues}

    @property
    def leaving(self) -> list[str]:
        return [old.label for old in self.spare if old.position is not None and old.id not in self.renames.values()]


def switches_for(prompt: str, daily: list[str]) -> Switches:
    parsed = parse_prompt(prompt)
    return Switches([Switch(line.label, line.hint, line.label in daily) for line in parsed.fields], parsed.allows_notes)


def posted_switches(posted: QueryDict, bot: Bot | None) -> Switches:
    """A switch follows its field while the owner retypes the label. One that was not on the page is as stored."""
    parsed = parse_prompt(posted.get("memory_prompt", "")[:8000])
    rows = zip_longest(posted.getlist("field_label"), posted.getlist("field_hint"), fillvalue="")
    on_page = [
        Field(label=label, hint=hint, position=position, daily=label in posted.getlist("daily"))
        for position, (label, hint) in enumerate(rows)
    ]
    stored = list(Field.objects.filter(bot=bot).order_by("position", "label")) if bot else []
    matches = match_fields(stored, parsed.fields)
    spare = [old for old in stored if old not in matches]
    unclaimed, switches = {str(old.id): old for old in spare}, []
    for line, shown, kept in zip(parsed.fields, match_fields(on_page, parsed.fields), matches, strict=True):
        daily = bool((old := shown or kept) and old.daily)
        if kept:
            switches.append(Switch(line.label, line.hint, daily, continues=kept if kept.label != line.label else None))
        else:
            chosen = unclaimed.pop(posted.get(f"continues_{shown.position}", ""), None) if shown else None
            switches.append(Switch(line.label, line.hint, daily, is_new=bool(stored), continues=chosen))
    return Switches(switches, parsed.allows_notes, spare)
