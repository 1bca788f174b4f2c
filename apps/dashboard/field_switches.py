"""The list under the memory prompt: the fields read from it, each with its daily switch."""

from dataclasses import dataclass
from itertools import zip_longest

from django.http import QueryDict

from apps.bots.models import Bot
from apps.memory.fields import match_fields
from apps.memory.models import Field
from apps.memory.prompt import FieldLine, parse_prompt


@dataclass(frozen=True)
class Switch:
    label: str
    hint: str
    daily: bool
    remark: str = ""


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
    parsed = parse_prompt(posted.get("memory_prompt", "")[:8000])
    rows = zip_longest(posted.getlist("field_label"), posted.getlist("field_hint"), fillvalue="")
    on_page = [
        Field(label=label, hint=hint, position=position, daily=label in posted.getlist("daily"))
        for position, (label, hint) in enumerate(rows)
    ]
    stored, lines = list(Field.objects.filter(bot=bot)) if bot else [], parsed.fields
    switches = [
        Switch(line.label, line.hint, bool((old := shown or kept) and old.daily), _remark(line, kept) if stored else "")
        for line, shown, kept in zip(lines, match_fields(on_page, lines), match_fields(stored, lines), strict=True)
    ]
    return Switches(switches, parsed.allows_notes)


def _remark(line: FieldLine, stored: Field | None) -> str:
    if stored is None:
        return "new, starts empty"
    return "" if stored.label == line.label else f"keeps the values of {stored.label}"
