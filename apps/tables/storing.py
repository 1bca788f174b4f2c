"""Keeping a document's tables, reading them back, and forgetting rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from apps.core.paging import each, pages
from apps.core.progress import Status
from apps.core.text import fold_case, shorten
from apps.tables.models import Chunk, Table
from apps.tables.totals import total_rows

ROWS_IN_A_CHUNK = 1000
CHUNKS_AT_ONCE = 10
LONGEST_NAME = 80

Cells = list[str]


@dataclass
class Draft:
    """A table as a reader hands it over."""

    number: int
    title: str
    headings: list[str]
    rows: list[Cells] = field(default_factory=list)

    def is_whole_in(self, passage: str) -> bool:
        if len(self.rows) > passage.count("\n") + 1:
            return False
        return "\n".join(" | ".join(cells).strip() for cells in self.rows) in passage.replace("\\|", "|")


def prepare(draft: Draft, document_id: UUID, workspace_id: UUID) -> tuple[Table, list[Chunk]]:
    """The unsaved table and its chunks."""
    width, totals = max(len(draft.headings), *map(len, draft.rows)), total_rows(draft.rows)
    table = Table(
        workspace_id=workspace_id,
        document_id=document_id,
        position=draft.number,
        title=draft.title,
        columns=_names(draft.headings + [""] * (width - len(draft.headings))),
        length=len(draft.rows) - len(totals),
    )
    chunks = []
    for start in range(0, len(draft.rows), ROWS_IN_A_CHUNK):
        chunks.append(chunk := Chunk(workspace_id=workspace_id, table=table, position=start, rows=[], totals=[]))
        for position, cells in enumerate(draft.rows[start : start + ROWS_IN_A_CHUNK], start):
            (chunk.totals if position in totals else chunk.rows).append(cells + [""] * (width - len(cells)))
    return table, chunks


def _names(headings: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for number, heading in enumerate(headings, 1):
        name = shorten(heading, LONGEST_NAME) or f"Column {number}"
        while fold_case(name) in names:
            name = f"{name} ({number})"
        names[fold_case(name)] = name
    return list(names.values())


def tables_for(bot_id: UUID, chat_id: UUID | None) -> QuerySet[Table]:
    """The whole bot's tables and this chat's own, the newest document's first."""
    within_reach = Q(document__chat=None) | Q(document__chat=chat_id)
    tables = Table.objects.filter(within_reach, document__bot=bot_id, document__status=Status.DONE)
    return tables.select_related("document").order_by("-document__created_at", "position")


def chunks_of(table: Table) -> Iterator[Chunk]:
    for page in pages(Chunk.objects.filter(table=table), "position", size=CHUNKS_AT_ONCE):
        yield from page


def exported_tables(document_id: UUID) -> Iterator[dict[str, Any]]:
    for table in each(Table.objects.filter(document=document_id), "position"):
        rows = (cells for chunk in chunks_of(table) for cells in (*chunk.rows, *chunk.totals))
        yield {"title": table.title, "columns": table.columns, "rows": rows}


def forget_rows(document_id: UUID, states: Callable[[str], bool]) -> set[str]:
    """Removes the rows, titles and headings that state a fact. Returns the ids of the tables that lost any."""
    changed = set()
    for table in each(Table.objects.filter(document=document_id), "position"):
        stored = Table.objects.filter(id=table.id)
        title = " › ".join(part for part in table.title.split(" › ") if not states(part))
        columns = _names(["" if states(name) else name for name in table.columns])
        if (title, columns) != (table.title, table.columns):
            stored.update(title=title, columns=columns)
            changed.add(str(table.id))
        for chunk in chunks_of(table):
            rows, totals = ([one for one in some if not states(" | ".join(one))] for some in (chunk.rows, chunk.totals))
            if (rows, totals) != (chunk.rows, chunk.totals):
                Chunk.objects.filter(id=chunk.id).update(rows=rows, totals=totals)
                stored.update(length=F("length") - (len(chunk.rows) - len(rows)))
                changed.add(str(table.id))
    return changed
