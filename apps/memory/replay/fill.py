"""Filling some fields from every chat's history. The model is asked about those fields alone."""

from collections.abc import Collection
from uuid import UUID

from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.core.prompts import render_prompt
from apps.core.text import estimate_tokens
from apps.memory.fields import layout_of
from apps.memory.models import Replay
from apps.memory.prompt import narrowed
from apps.memory.replay.cost import Estimate, estimate_reading
from apps.memory.replay.every_chat import start_replay
from apps.memory.sheet import Layout

TOKENS_PER_CALL = 600  # Fixed instructions, the chosen entries and the answer.


def estimate_fill(bot: Bot, field_ids: Collection[UUID]) -> Estimate:
    layout = _chosen(bot, field_ids)
    per_call = TOKENS_PER_CALL + estimate_tokens(layout.prompt)
    return estimate_reading(bot, per_call=per_call, by_day=layout.has_days)


def start_fill(*, bot: Bot, by: Member, field_ids: Collection[UUID]) -> Replay:
    return start_replay(bot=bot, by=by, kind=Replay.Kind.FILL, layout=_chosen(bot, field_ids))


def part_of(layout: Layout, field_ids: Collection[UUID]) -> Layout:
    """The layout that a fill of these fields reads with."""
    columns = tuple(column for column in layout.columns if column.id in field_ids)
    labels, by_day = [column.label for column in columns], any(column.daily for column in columns)
    prompt = render_prompt("memory_fill", memory_prompt=narrowed(layout.prompt, labels), labels=labels, by_day=by_day)
    return Layout(columns, prompt, partial=True)


def _chosen(bot: Bot, field_ids: Collection[UUID]) -> Layout:
    if not field_ids:
        raise Refusal(_("Choose the fields to fill."), field="field_ids")
    layout = part_of(layout_of(bot), field_ids)
    if len(layout.columns) < len(set(field_ids)):
        raise Refusal(_("One of these fields is not in the memory prompt."), field="field_ids")
    return layout
