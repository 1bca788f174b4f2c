"""Asking Postgres which of some rows hold a question's words, and which are nearest to it in meaning."""

import math
from collections.abc import Collection
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Avg, Count, QuerySet
from django.db.models.expressions import RawSQL
from pgvector.django import CosineDistance

from apps.search import ranking
from apps.search.models import Searchable
from apps.search.question import Question
from apps.search.terms import keys_of, terms_of

Row = TypeVar("Row", bound=Searchable)

NEAREST = 50


def indexed(text: str, scope: UUID) -> dict[str, Any]:
    """A row's columns for a new or changed text. It is found by words at once, and waits for its vector."""
    keys = keys_of(terms_of(text), scope)
    return {"keys": keys, "length": len(keys), "vector": None, "vector_model": "", "vector_size": 0}


def word_scores(
    rows: QuerySet[Any],
    terms: Collection[str],
    scope: UUID,
    *,
    by: str = "id",
    around: ranking.Around[Any] = ranking.alone,
) -> dict[Any, float]:
    if not (keys := keys_of(terms, scope)):
        return {}
    held = RawSQL("ARRAY(SELECT key FROM unnest(keys) AS key WHERE key = ANY(%s::int[]))", [keys])
    matches = [ranking.Match(*row) for row in rows.filter(keys__overlap=keys).values_list(by, "length", held)]
    if not matches:
        return {}
    return ranking.by_words(matches, **rows.aggregate(texts=Count("*"), mean_length=Avg("length")), around=around)


def meaning_scores(
    rows: QuerySet[Any], question: Question, *, by: str = "id", around: ranking.Around[Any] = ranking.alone
) -> dict[Any, float]:
    """An exact scan. Where there is nothing to compare with, the provider is not called."""
    if question.route is None:
        return {}
    rows = rows.filter(vector_model=question.route.model, vector_size__gt=0)
    if not rows.exists() or (vector := question.vector) is None:
        return {}
    rows = rows.filter(vector_size=len(vector)).annotate(distance=CosineDistance("vector", vector))
    nearest = rows.order_by("distance", by).values_list(by, "distance")[:NEAREST]
    return ranking.by_meaning({one: 1 - distance for one, distance in nearest if not math.isnan(distance)}, around)


def best_of(rows: QuerySet[Row], question: Question, count: int) -> list[Row]:
    """For a bot's rules or passages, the best first. If all of them fit, nothing is searched."""
    first = list(rows.order_by()[: count + 1])
    if len(first) <= count:
        return sorted(first, key=lambda row: row.pk)
    ids = ranking.shortlist(word_scores(rows, question.terms, question.bot.id), meaning_scores(rows, question), count)
    found = rows.in_bulk(ids)
    return [found[one] for one in ids if one in found]
