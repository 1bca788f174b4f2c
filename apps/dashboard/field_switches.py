"""The list under the memory prompt: the fields read from it, each with its daily switch."""

from dataclasses import dataclass
from itertools import zip_longest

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


@dataclass(frozen=True)
class Switches:
    rows: list[Switch]
    allows_notes: bool

    @property
    def daily(self) -> list[str]:
        return [row.label for row in self.rows if row.daily]


def switches_for(prompt: str, daily: list[str]) -> Switches:
    parsed = parse_prompt(prompt)
    return Switches([Switch(line.label, line.hint, line.label in daily) for line in parsed.fields], parsed.allows_notes)


def posted_switches(posted: QueryDict, bot: Bot | None) -> Switches:
    """A switch follows its field while the owner retypes the label. One that was not on the page is as stored."""
    prompt = posted.get("memory_prompt", "")[:8000]
    rows = zip_longest(posted.getlist("field_label"), posted.getlist("field_hint"), fillvalue="")
    on_page = [
        Field(label=label, hint=hint, position=position, daily=label in posted.getlist("daily"))
        for position, (label, hint) in enumerate(rows)
    ]
    stored, lines = list(Field.objects.filter(bot=bot)) if bot else [], parse_prompt(prompt).fields
    matches = zip(lines, match_fields(on_page, lines), match_fields(stored, lines), strict=True)
    return switches_for(prompt, [line.label for line, shown, kept in matches if (old := shown or kept) and old.daily])
