"""How a draft's sheet is stored."""

from datetime import date
from typing import Any
from uuid import UUID

from apps.memory.sheet import Fact, Sheet, Slot


def dump_sheet(sheet: Sheet) -> list[list[Any]]:
    return [
        [
            *(part and str(part) for part in vars(slot).values()),
            *(fact.value, sorted(fact.sources), fact.label, fact.said and str(fact.said), list(fact.quotes.items())),
        ]
        for slot, fact in sheet.items()
    ]


def load_sheet(rows: list[list[Any]]) -> Sheet:
    return {
        Slot(field and UUID(field), note, subject and UUID(subject), day and date.fromisoformat(day)): Fact(
            value, frozenset(sources), label, said and date.fromisoformat(said), {seq: (a, b) for seq, (a, b) in quotes}
        )
        for field, note, subject, day, value, sources, label, said, quotes in rows
    }
