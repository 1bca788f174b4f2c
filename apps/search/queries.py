"""Asking Postgres which of some rows hold a question's words, and which are nearest to it in meaning."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Avg, Case, Count, Model, QuerySet, When
from django.db.models.expressions import RawSQL
from pgvector.django import CosineDistance

from apps.search import ranking
from apps.search.question import Question
from apps.search.terms import keys_of, terms_of

Row = TypeVar("Row", bound=Model)


NEAREST = 50
MOST_MATCHES = 5000


@dataclass(frozen=True)
class WordMatches:
    """The rows that hold any of the terms, with the number and the mean length of all that were searched."""

    matches: Sequence[ranking.Match[Any]] = ()
    texts: int = 0
    mean_length: float = 0
    holding: Mapping[int, int] = field(default_factory=dict)  # How many searched rows hold each key.

    def scores(self, around: ranking.Around[Any] = ranking.alone) -> dict[Any, float]:
        return ranking.by_words(
            self.matches, texts=self.texts, mean_length=self.mean_length, around=around, holding=self.holding
        )


def indexed(text: str, scope: UUID) -> dict[str, Any]:
    """The index columns for a new or changed text. Word search works at once; the vector is filled in later."""
    keys = keys_of(terms_of(text), scope)
    return {"keys": keys, "length": len(keys), "vector": None, "vector_model": "", "vector_size": 0}


def word_matches(
    rows: QuerySet[Any],
    terms: Collection[str],
    scope: UUID,
    *,
    by: str = "id",
    favoured: Collection[Any] = (),
    wanted: QuerySet[Any] | None = None,
) -> WordMatches:
    """Finds rows with any of the terms. Above MOST_MATCHES, prefers `favoured` rows, then rare terms, then later rows.

    `wanted` is a part of the rows that has a limit of its own, so that the others cannot crowd it out.
    """
    if not (keys := keys_of(terms, scope)):
        return WordMatches()
    held = RawSQL("ARRAY(SELECT key FROM unnest(keys) AS key WHERE key = ANY(%s::int[]))", [keys])

    def first_of(some: QuerySet[Any]) -> list[ranking.Match[Any]]:
        found = some.filter(keys__overlap=keys).values_list(by, "length", held)
        return [ranking.Match(*row) for row in found[: MOST_MATCHES + 1]]

    if not (matches := first_of(rows)):
        return WordMatches()
    texts, mean_length = rows.aggregate(texts=Count("*"), mean=Avg("length", default=0.0)).values()
    if len(matches) <= MOST_MATCHES:
        return WordMatches(matches, texts, mean_length, ranking.holders_of(matches))
    each = RawSQL("unnest(ARRAY(SELECT key FROM unnest(%s::int[]) AS key WHERE key = ANY(keys)))", [keys])
    holding = dict(
        rows.filter(keys__overlap=keys).order_by().annotate(key=each).values_list("key").annotate(Count("pk"))
    )
    rarity = RawSQL(
        "SELECT sum(rarity) FROM unnest(%s::int[], %s::float8[]) AS term (key, rarity) WHERE key = ANY(keys)",
        [list(holding), [ranking.rarity_of(count, texts) for count in holding.values()]],
    )
    first = [Case(When(**{f"{by}__in": favoured}, then=0), default=1)] if favoured else []
    best = {
        match.id: match
        for some in ([rows] if wanted is None else [rows, wanted])
        for match in first_of(some.order_by(*first, rarity.desc(), f"-{by}"))[:MOST_MATCHES]
    }
    return WordMatches(list(best.values()), texts, mean_length, holding)


def word_scores(rows: QuerySet[Any], terms: Collection[str], scope: UUID) -> dict[Any, float]:
    return word_matches(rows, terms, scope).scores()


def similarities(rows: QuerySet[Any], question: Question, *, by: str = "id", most: int = 0) -> dict[Any, float]:
    """Cosine similarities of the nearest rows, by an exact scan. The provider is not called if no row has a vector."""
    if question.route is None:
        return {}
    embedded = rows.filter(vector_model=question.route.model)
    if not embedded.filter(vector_size__gt=0).exists() or not (vector := question.vector):
        return {}
    compared = embedded.filter(vector_size=len(vector)).annotate(distance=CosineDistance("vector", vector))
    nearest = compared.order_by("distance", by).values_list(by, "distance")[: most or NEAREST]
    return {one: 1 - distance for one, distance in nearest if not math.isnan(distance)}


def best_of(rows: QuerySet[Row], question: Question, count: int) -> list[Row]:
    """The best `count` of a bot's rules or passages, best first. If there are no more than that, nothing is ranked."""
    if len(ids := sorted(rows.order_by().values_list("pk", flat=True)[: count + 1])) > count:
        words = word_scores(rows, question.terms, question.bot.id)
        ids = ranking.shortlist(words, ranking.by_meaning(similarities(rows, question)), count)
    return sorted(rows.filter(pk__in=ids), key=lambda row: ids.index(row.pk))
