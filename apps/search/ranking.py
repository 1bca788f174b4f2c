"""Scores from counts and similarities. docs/developers/search.md explains the choices."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Id = TypeVar("Id", bound=Hashable)
Around = Callable[[Id], Iterable[tuple[Id, float]]]  # The texts that get credit for a text's words, with weights.

SATURATION = 1.2  # BM25's usual k1 and b.
LENGTH_WEIGHT = 0.75
MEANING_WEIGHT = 0.3  # The best word match scores 1. At equal weight, vectors push exact matches out.


@dataclass(frozen=True)
class Match(Generic[Id]):
    id: Id
    length: int
    keys: Sequence[int]  # The query's keys that the text holds, with repeats.


def alone(one: Id) -> Iterable[tuple[Id, float]]:
    return [(one, 1.0)]


def with_neighbours(seq: int) -> Iterable[tuple[int, float]]:
    """In a dialog, the words of a question are often in the message before the answer."""
    return [(seq, 1.0), (seq - 1, 0.5), (seq + 1, 0.5), (seq - 2, 0.25), (seq + 2, 0.25)]


def holders_of(matches: Iterable[Match[Id]]) -> Counter[int]:
    return Counter(key for match in matches for key in set(match.keys))


def by_words(
    matches: Sequence[Match[Id]],
    *,
    texts: int,
    mean_length: float,
    around: Around[Id] = alone,
    holding: Mapping[int, int] | None = None,
) -> dict[Id, float]:
    """BM25 with each term's rarity among these `texts`, scaled so that the best is 1.

    `holding` says how many texts hold each key, where `matches` are only some of them.
    """
    holding = holding or holders_of(matches)
    weights: dict[int, dict[Id, float]] = defaultdict(lambda: defaultdict(float))
    for match in matches:
        damping = 1 - LENGTH_WEIGHT + LENGTH_WEIGHT * match.length / (mean_length or 1)
        for key in dict.fromkeys(match.keys):
            count, found = match.keys.count(key), weights[key]
            for one, share in around(match.id):
                found[one] += share * count / damping
    scores: dict[Id, float] = defaultdict(float)
    for key, found in weights.items():
        rarity = rarity_of(holding.get(key, 0), texts)
        for one, weight in found.items():
            scores[one] += rarity * saturated(weight)
    return scaled(scores)


def rarity_of(holding: int, texts: int) -> float:
    return math.log(1 + (max(texts - holding, 0) + 0.5) / (holding + 0.5))


def saturated(weight: float) -> float:
    """BM25 saturation: the result stays below 1, however often a term is repeated."""
    return weight / (weight + SATURATION)


def scaled(scores: Mapping[Id, float]) -> dict[Id, float]:
    """Scales the scores so that the best is 1."""
    best = max(scores.values(), default=0) or 1
    return {one: score / best for one, score in scores.items()}


def by_meaning(similarities: Mapping[Id, float], around: Around[Id] = alone) -> dict[Id, float]:
    """From 1 for the nearest down to 0 for the farthest of those given: no fixed similarity means "relevant"."""
    farthest = min(similarities.values(), default=0) if len(similarities) > 1 else 0
    spread = max(similarities.values(), default=0) - farthest
    scores: dict[Id, float] = defaultdict(float)
    for near, similarity in similarities.items():
        if similarity > farthest:
            for one, share in around(near):
                scores[one] = max(scores[one], share * (similarity - farthest) / spread)
    return scores


def fused(words: Mapping[Id, float], meaning: Mapping[Id, float]) -> dict[Id, float]:
    return {one: words.get(one, 0) + MEANING_WEIGHT * meaning.get(one, 0) for one in {**words, **meaning}}


def best_first(scores: Mapping[Id, float]) -> list[Id]:
    """Sorts ids by score. Ties go to the larger id, which is deterministic and favours the later message."""
    pairs: list[tuple[float, Any]] = [(score, one) for one, score in scores.items()]
    return [one for _, one in sorted(pairs, reverse=True)]


def shortlist(words: Mapping[Id, float], meaning: Mapping[Id, float], count: int) -> list[Id]:
    """Alternates the fused ranking with the ranking by meaning, so that chance word matches cannot fill the list."""
    turns = itertools.zip_longest(best_first(fused(words, meaning)), best_first(meaning))
    return [one for one in dict.fromkeys(itertools.chain(*turns)) if one is not None][:count]
