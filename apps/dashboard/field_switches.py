"""The list beside the memory prompt: each field with its kind and the values that it keeps, and the other lines.

What the list proposes is posted as an empty value and worked out anew from the text. Only the owner's own choices
are posted as values, and those follow their field while it is retyped.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from uuid import UUID

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot, PromptVersion
from apps.memory.fields import Choices, kind_of
from apps.memory.kinds import Kind, guess_kinds
from apps.memory.labelled_lines import FieldLine, IgnoredLine
from apps.memory.models import Field
from apps.memory.prompt import fold, parse_prompt
from apps.memory.renames import is_distinctive, match_fields
from apps.memory.sheet import Layout

EMPTY = "empty"  # Posted for a field that is to start empty, continuing no stored field.
MOST_UNMATCHED = 20
KINDS = {
    Kind.LASTING: (_("Lasting"), _("stays until it changes, like a name or a goal.")),
    Kind.SUMMED: (_("Daily total"), _("starts empty each day and adds up, like meals or steps.")),
    Kind.MEASURED: (_("Daily reading"), _("one value for each day, the latest, like weight or mood.")),
}


@dataclass(frozen=True)
class Picked:
    """What the owner chose for one row of the list, as it was posted."""

    label: str = ""
    hint: str = ""
    position: int | None = None
    kind: str = ""
    continues: str = ""


@dataclass(frozen=True)
class Switch:
    line: FieldLine
    kind: Kind
    picked: Picked
    continues: Field | None
    doubt: Field | None
    offered: list[Field]  # The stored fields that this line could continue. If empty, no choice is shown.
    is_new: bool  # The field starts empty, in a bot that has had other fields.


@dataclass(frozen=True)
class Switches:
    rows: list[Switch]
    allows_notes: bool
    ignored: Sequence[IgnoredLine]
    leaving: list[str]
    unmatched_picks: list[Picked]  # Choices for lines that were removed, kept in case they are typed or pasted again.
    kinds = KINDS

    @property
    def choices(self) -> Choices:
        return Choices(
            kinds={row.line.label: row.kind for row in self.rows},
            renames={row.line.label: row.continues.id if row.continues else None for row in self.rows},
        )

    @property
    def daily_kinds(self) -> str:
        return _daily_kinds((row.line.label, row.kind) for row in self.rows)


def daily_kinds_in(version: PromptVersion) -> str:
    columns = Layout.of(version.memory_prompt, version.fields).columns
    return _daily_kinds((column.label, kind_of(column)) for column in columns)


def _daily_kinds(kinds: Iterable[tuple[str, Kind]]) -> str:
    return ", ".join(f"{label} ({KINDS[kind][0].lower()})" for label, kind in kinds if kind.daily)


def posted_switches(posted: QueryDict, bot: Bot | None) -> Switches:
    rows = enumerate(zip(posted.getlist("field_label"), posted.getlist("field_hint"), strict=False))
    picks = [
        Picked(label[:200], hint, row, posted.get(f"kind_{row}", ""), posted.get(f"continues_{row}", ""))
        for row, (label, hint) in rows
    ]
    return switches_for(posted.get("memory_prompt", "")[:8000], bot, picks)


def switches_for(prompt: str, bot: Bot | None, picks: Sequence[Picked] = ()) -> Switches:
    parsed = parse_prompt(prompt)
    stored = list(Field.objects.filter(bot=bot).order_by("position", "label")) if bot else []
    followed = _follow(picks, parsed.fields)
    answers: dict[str, UUID | None] = {str(field.id): field.id for field in stored} | {EMPTY: None}
    renames = {line.label: answers[pick.continues] for line, pick in followed.items() if pick.continues in answers}
    proposals, matches = (match_fields(stored, parsed.fields, told) for told in ({}, renames))
    kept = {match.field for match in matches}
    spare, rows = [field for field in stored if field not in kept], []
    for line, proposal, match, guess in zip(parsed.fields, proposals, matches, guess_kinds(parsed), strict=True):
        picked, old = followed.get(line, Picked()), match.field
        kind = Kind(picked.kind) if picked.kind in KINDS else kind_of(old) if old else guess
        # Offer no choice for a field with the same label and hint. A new hint may mean a new meaning.
        same = old and old.position is not None and (old.label, old.hint) == (line.label, line.hint)
        settled = same and match == proposal and not picked.continues
        candidates = {old, proposal.field, proposal.doubt, match.doubt, *spare}
        offered = [] if settled else [field for field in stored if field in candidates]
        rows.append(Switch(line, kind, picked, old, match.doubt, offered, is_new=bool(stored) and not old))
    leaving = [field.label for field in spare if field.position is not None]
    unmatched_picks = [pick for pick in picks if (pick.kind or pick.continues) and pick not in followed.values()]
    return Switches(rows, parsed.allows_notes, parsed.ignored, leaving, unmatched_picks[:MOST_UNMATCHED])


def _follow(picks: Sequence[Picked], lines: Sequence[FieldLine]) -> dict[FieldLine, Picked]:
    """Match each line of the prompt to its row in the list as it was last rendered."""
    tests: list[Callable[[Picked, FieldLine, int], bool]] = [
        lambda pick, line, _place: pick.hint == line.hint and fold(pick.label) == fold(line.label),
        lambda pick, line, _place: pick.hint == line.hint and is_distinctive(line.hint),
        lambda pick, line, _place: fold(pick.label) == fold(line.label),
        lambda pick, line, place: pick.position == place and _is_being_retyped(fold(pick.label), fold(line.label)),
    ]
    free, followed = list(picks), {}
    for test in tests:
        for place, line in enumerate(lines):
            if line not in followed and (pick := next((one for one in free if test(one, line, place)), None)):
                followed[line] = pick
                free.remove(pick)
    return followed


def _is_being_retyped(before: str, now: str) -> bool:
    return before in now or now in before or SequenceMatcher(None, before, now).ratio() >= 0.7
