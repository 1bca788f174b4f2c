"""Ranking a dialog's messages for a reply, where the bot's long answers must not crowd out what people said.

Messages are named by their seqs. docs/developers/search.md explains the choices.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from apps.search import ranking

LENGTH_WEIGHT = 0.5  # Less than BM25's usual, since people state facts in passing, in messages about other things.
NEIGHBOURS = {1: 0.5, 2: 0.25, 3: 0.1, 4: 0.1}  # The share of a person's words, by distance.
REPLY_SHARE = 0.5
FACT_WEIGHT = 1.5  # The weight of a term in a remembered fact, where one use in the message is 1.
# What the score of the bot's best reply is multiplied by, and how fast that falls with each further one.
BOT_FACTOR, BOT_DECAY = 0.6, 0.5
ASKED_BOT_FACTOR, ASKED_BOT_DECAY = 1.2, 0.9
MATCH_SHARE = 0.4  # A message must score above this share of the best score to count as a match.
LEAST_SHARE = 0.05
LATEST = 3
KEEP_THEIR_PLACES = 2


@dataclass(frozen=True)
class Candidate:
    seq: int
    by_the_bot: bool  # False for an operator's message.
    person: UUID | None
    in_the_first_person: bool
    answers_seq: int | None
    length: int  # In terms.
    keys: Sequence[int]  # The question's keys that the message holds, with repeats.
    fact_keys: Collection[int] = ()  # The question's keys in the facts learned from the message.


@dataclass(frozen=True)
class WordScores:
    alone: dict[int, float]
    in_context: dict[int, float]


def by_words(candidates: Sequence[Candidate], worth: Mapping[int, float]) -> WordScores:
    """BM25, with `worth` as each key's rarity. Lengths are normalised separately for people and for the bot."""
    by_seq = {one.seq: one for one in candidates}
    usual = {
        side: statistics.median([one.length for one in candidates if one.by_the_bot == side] or [1]) or 1
        for side in (False, True)
    }
    own = {one.seq: _weights(one, usual[one.by_the_bot], LENGTH_WEIGHT) for one in candidates}
    shared = {seq: defaultdict(float, weights) for seq, weights in own.items()}

    def share(seq: int, weights: Mapping[int, float], part: float) -> None:
        for key, weight in weights.items():
            shared[seq][key] += part * weight

    for one in candidates:
        if not one.by_the_bot:
            for distance, part in NEIGHBOURS.items():
                for seq in {one.seq - distance, one.seq + distance} & by_seq.keys():
                    share(seq, own[one.seq], part)
            continue
        # However often a reply repeats a word, it counts for less than the person's own use of it.
        if (asked := one.answers_seq) is not None and asked in by_seq:
            share(asked, {key: ranking.saturated(weight) for key, weight in own[one.seq].items()}, REPLY_SHARE)
        # A short reply such as "Which vet?" gives the next message its topic. A long one seldom does.
        if one.seq + 1 in by_seq:
            lead_in = _weights(one, usual[False], 1)
            share(one.seq + 1, {key: min(weight, 1) for key, weight in lead_in.items()}, NEIGHBOURS[1])

    def scores(weights: Mapping[int, Mapping[int, float]]) -> dict[int, float]:
        return {seq: sum(worth[key] * ranking.saturated(w) for key, w in held.items()) for seq, held in weights.items()}

    return WordScores(scores(own), ranking.scaled(scores(shared)))


def people_first(scores: Mapping[int, float], replies: Collection[int], *, about_the_bot: bool) -> list[int]:
    """Sorts seqs by score, discounting each of the bot's `replies` more than the last so that only a few get in."""
    factor, decay = (ASKED_BOT_FACTOR, ASKED_BOT_DECAY) if about_the_bot else (BOT_FACTOR, BOT_DECAY)
    final = dict(scores)
    for place, seq in enumerate(seq for seq in ranking.best_first(scores) if seq in replies):
        final[seq] *= factor * decay**place
    least = LEAST_SHARE * max(final.values(), default=0)
    return [seq for seq in ranking.best_first(final) if final[seq] > least]


def matching(scores: Mapping[int, float]) -> set[int]:
    least = MATCH_SHARE * max(scores.values(), default=0)
    return {seq for seq, score in scores.items() if score > least}


def with_the_latest(order: Sequence[int], matches: Mapping[int, float]) -> list[int]:
    """Moves up the best match that is later than the best of all, then the best that is later still, and so on.

    An old value is often said many times, and in the question's words; the one that replaced it, only once.
    """
    ever_later: list[int] = []
    for seq in ranking.best_first(matches):
        if not ever_later or seq > ever_later[-1]:
            ever_later.append(seq)
    latest = [*ever_later[:LATEST], *ever_later[-1:]]
    return list(dict.fromkeys([*order[:KEEP_THEIR_PLACES], *reversed(latest), *order]))


def after_their_successors(order: Sequence[int], changes: Iterable[tuple[int, int]]) -> list[int]:
    """For each (old, new) pair of seqs, puts the message that changed a fact before the one that first stated it."""
    successors = defaultdict[int, list[int]](list)
    for old, new in changes:
        successors[old].append(new)
    return list(dict.fromkeys(one for seq in order for one in (*successors[seq], seq)))


def _weights(candidate: Candidate, usual_length: float, length_weight: float) -> dict[int, float]:
    damping = 1 - length_weight + length_weight * max(candidate.length, 1) / usual_length
    weights = {key: count / damping for key, count in Counter(candidate.keys).items()}
    return weights | {key: weights.get(key, 0) + FACT_WEIGHT for key in candidate.fact_keys}
