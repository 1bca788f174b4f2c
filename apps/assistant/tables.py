"""Telling the model which tables there are, of which passages hold only a part."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Case, When

from apps.assistant.models import ToolCall
from apps.core.text import shorten
from apps.knowledge.models import Passage
from apps.tables.models import Table
from apps.tables.storing import tables_for

MOST_LISTED = 12
ROOM = 3000  # Characters.
LONGEST_COLUMNS = 1200


@dataclass(frozen=True)
class Listed:
    lines: list[str]
    has_more: bool


def list_tables(bot_id: UUID, chat_id: UUID, passages: Sequence[Passage]) -> Listed | None:
    """If they do not all fit, those that the passages come from go first."""
    tables = tables_for(bot_id, chat_id)
    shown = [When(document=one.document_id, title=one.heading, then=0) for one in passages]
    near = When(document__in=[one.document_id for one in passages], then=1)
    lines = [*map(describe, tables.order_by(Case(*shown, near, default=2), *tables.query.order_by)[: MOST_LISTED + 1])]
    fitting = sum(size <= ROOM for size in itertools.accumulate(map(len, lines[:MOST_LISTED])))
    return Listed(lines[:fitting], fitting < len(lines)) if lines else None


def describe(table: Table) -> str:
    columns = shorten(" | ".join(table.columns), LONGEST_COLUMNS)
    # A person who corrects a file sends it again under the same name.
    sent = f" (sent {table.document.created_at:%Y-%m-%d %H:%M} UTC)" if table.document.chat_id else ""
    return f"{table.code} [{table.name}]{sent} {table.length} rows: {columns}"


def queried_in(calls: Iterable[ToolCall]) -> dict[str, Any]:
    """For a reply's trace, by which the reply is found when one of these tables is erased."""
    ids = sorted({call.trace["table"] for call in calls if "table" in call.trace})
    return {"tables": ids} if ids else {}
