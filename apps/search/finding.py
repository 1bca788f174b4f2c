"""Asking Postgres which of some rows hold a question's words, and which are nearest to it in meaning."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db.models import Case, Count, FloatField, Func, Model, QuerySet, When
from django.db.models.expressions import RawSQL
from pgvector import Vector

from apps.core.prepared import among, prepared
from apps.search import ranking
from apps.search.question import Question
from apps.search.terms import keys_of, terms_of

Row = TypeVar("Row", bound=Model)
Build = Callable[..., QuerySet[Any]]

NEAREST = 50


@dataclass(frozen=True)
class Rows(Generic[Row]):
    """The rows of `build(*values)`. Statements about them are prepared, so `build` must be a lasting function."""

    build: Callable[..., QuerySet[Row]]
    values: tuple[Any, ...]

    def ask(self, statement: Any, *values: Any, **choices: Any) -> list[Any]:
        return list(statement(*values, *self.values, build=self.build, **choices))


class PassingRows(Rows[Row]):
    """For a query that is put together for one search, and so not worth preparing."""

    def ask(self, statement: Any, *values: Any, **choices: Any) -> list[Any]:
        return super().ask(statement.__wrapped__, *values, **choices)


@dataclass(frozen=True)
class WordMatches:
    """The rows that hold any of the terms, with the number and the mean length of all that were searched."""

    matches: Sequence[ranking.Match[Any]] = ()
    texts: int = 0
    mean_length: float = 0
    holding: Mapping[int, int] = field(default_factory=dict)  # How many of those hold each key.

    def scores(self, around: ranking.Around[Any] = ranking.alone) -> dict[Any, float]:
        return ranking.by_words(
            self.matches, texts=self.texts, mean_length=self.mean_length, around=around, holding=self.holding
        )


class _Target(Vector):
    __hash__ = object.__hash__  # Django hashes the values of a query that it orders.


def indexed(text: str, scope: UUID) -> dict[str, Any]:
    """A row's columns for a new or changed text. It is found by words at once, and waits for its vector."""
    keys = keys_of(terms_of(text), scope)
    return {"keys": keys, "length": len(keys), "vector": None, "vector_model": "", "vector_size": 0}


def word_matches(
    rows: Rows[Any],
    terms: Collection[str],
    scope: UUID,
    *,
    by: str = "id",
    most: int | None = None,
    favoured: Collection[Any] = (),
) -> WordMatches:
    """If more than `most` rows match: the favoured ones, then those with the rarest terms, then the latest."""
    if not (keys := keys_of(terms, scope)):
        return WordMatches()
    # Not prepared: only the words themselves tell Postgres whether their index or the chat's is the shorter way.
    held = RawSQL("ARRAY(SELECT key FROM unnest(keys) AS key WHERE key = ANY(%s::int[]))", [keys])
    matching = rows.build(*rows.values).filter(keys__overlap=keys)
    found = matching.values_list(by, "length", held)
    if not (matches := [ranking.Match(*row) for row in found[: most and most + 1]]):
        return WordMatches()
    [(texts, mean_length)] = rows.ask(_totals)
    if most is None or len(matches) <= most:
        return WordMatches(matches, texts, mean_length, ranking.holders_of(matches))
    each = RawSQL("unnest(ARRAY(SELECT key FROM unnest(%s::int[]) AS key WHERE key = ANY(keys)))", [keys])
    holding = dict(matching.annotate(key=each).values_list("key").annotate(Count("pk")))
    rarity = RawSQL(
        "SELECT sum(rarity) FROM unnest(%s::int[], %s::float8[]) AS term (key, rarity) WHERE key = ANY(keys)",
        [list(holding), [ranking.rarity_of(count, texts) for count in holding.values()]],
    )
    first = [Case(When(**{f"{by}__in": favoured}, then=0), default=1)] if favoured else []
    best = found.order_by(*first, rarity.desc(), f"-{by}")
    return WordMatches([ranking.Match(*row) for row in best[:most]], texts, mean_length, holding)


def word_scores(rows: Rows[Any], terms: Collection[str], scope: UUID) -> dict[Any, float]:
    return word_matches(rows, terms, scope).scores()


def similarities(rows: Rows[Any], question: Question, *, by: str = "id") -> dict[Any, float]:
    """Of the nearest, by an exact scan. Where there is nothing to compare with, the provider is not called."""
    if question.route is None or not rows.ask(_any_vector, question.route.model) or not (vector := question.vector):
        return {}
    nearest = rows.ask(_nearest, question.route.model, len(vector), _Target(vector), by=by)
    return {one: 1 - distance for one, distance in nearest if not math.isnan(distance)}


def best_of(rows: Rows[Row], question: Question, count: int) -> list[Row]:
    """For a bot's rules or passages, the best first. If all of them fit, nothing is searched."""
    if len(ids := sorted(rows.ask(_some_ids, count=count + 1))) > count:
        words = word_scores(rows, question.terms, question.bot.id)
        ids = ranking.shortlist(words, ranking.by_meaning(similarities(rows, question)), count)
    return sorted(rows.ask(_with_ids, ids) if ids else [], key=lambda row: ids.index(row.id))


@prepared
def _totals(*values: Any, build: Build) -> QuerySet[Any]:
    mean = Func("length", function="avg", output_field=FloatField())
    return build(*values).order_by().values_list(Func("length", function="count"), mean)


@prepared
def _any_vector(model: str, *values: Any, build: Build) -> QuerySet[Any]:
    return build(*values).filter(vector_model=model, vector_size__gt=0).order_by().values_list("vector_size")[:1]


@prepared
def _nearest(model: str, size: int, vector: Vector, *values: Any, build: Build, by: str) -> QuerySet[Any]:
    cosine = {"template": "(%(expressions)s::vector)", "arg_joiner": " <=> "}
    rows: QuerySet[Any] = build(*values).filter(vector_model=model, vector_size=size)
    rows = rows.annotate(distance=Func("vector", vector, **cosine, output_field=FloatField()))
    return rows.order_by("distance", by).values_list(by, "distance")[:NEAREST]


@prepared
def _some_ids(*values: Any, build: Build, count: int) -> QuerySet[Any]:
    return build(*values).order_by().values_list("id", flat=True)[:count]


@prepared
def _with_ids(ids: list[Any], *values: Any, build: Build) -> QuerySet[Any]:
    return build(*values).filter(among("id", ids))
