"""Locking, merging and cleaning up a bot's cards, so that no subject or statement is stored twice."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import NewType
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.bots.models import Bot
from apps.cards.models import Aspect, Card, Claim, Deck, Match, Mention, Voice
from apps.cards.statements import says_the_same
from apps.core.database import fetch, purge, requires_transaction
from apps.core.paging import pages

NIGHT_HOUR = 4
MOST_TWINS = 100
STATEMENTS_AT_ONCE = 4000

_RECOUNT = """
UPDATE cards_card AS card SET (statements, last_said_at) = (
    SELECT count(DISTINCT statement), max(said_at) FROM (
        SELECT statement, said_at FROM cards_claim JOIN cards_mention AS m ON m.id = mention_id WHERE card_id = card.id
        UNION ALL
        SELECT statement, said_at FROM cards_claim JOIN cards_mention AS m ON m.id = other_id WHERE card_id = card.id
    ) AS said
) WHERE id = ANY(%(ids)s) RETURNING 1
"""

LockedDeck = NewType("LockedDeck", Deck)  # Only `lock_deck` makes one.


def last_night(bot: Bot, hour: int = NIGHT_HOUR) -> date:
    """The date on which that hour last passed in the bot's time zone."""
    return (timezone.localtime(timezone=bot.zone) - timedelta(hours=hour)).date()


@requires_transaction
def lock_deck(bot: Bot) -> LockedDeck:
    defaults = {"workspace_id": bot.workspace_id, "night": last_night(bot)}
    return LockedDeck(Deck.objects.select_for_update().get_or_create(bot=bot, defaults=defaults)[0])


def claims_on(card: Card | UUID) -> QuerySet[Claim]:
    return Claim.objects.filter(mention__card=card).select_related("mention", "other")


def latest_of_each(claims: QuerySet[Claim], *apart_by: str) -> QuerySet[Claim]:
    """One claim for each statement among these: the latest of its highest voice."""
    ordered = claims.order_by(*apart_by, "statement", "-voice", "-said_at", "-seq", "-position")
    return Claim.objects.filter(id__in=ordered.distinct(*apart_by, "statement").values("id"))


def cards_sharing(claims: QuerySet[Claim]) -> set[UUID]:
    return {one for pair in claims.values_list("mention__card", "other__card").distinct() for one in pair if one}


def within_reach_of(claim: Claim, card: Card | UUID) -> QuerySet[Claim]:
    """The card's claims whose statements `claim` may repeat, close or replace: none of a higher voice, or ticked."""
    if claim.voice == Voice.OWNER:
        return claims_on(card)
    higher = Q(voice__gt=claim.voice) & (~Q(slot__in=Aspect.values) if claim.voice == Voice.SELF else Q())
    guarded = claims_on(card).filter(higher | Q(ticked__isnull=False), slot=OuterRef("slot"), bot=claim.bot_id)
    return claims_on(card).filter(~Exists(guarded.filter(statement=OuterRef("statement"))))


def twin_of(claim: Claim, card: Card) -> Claim | None:
    """The latest claim on the card that says the same as `claim`."""
    alike = Q(keys__contains=claim.keys) | Q(keys__contained_by=claim.keys)
    candidates = within_reach_of(claim, card).filter(alike, kind=claim.kind)
    candidates = candidates.order_by("-voice", "-said_at", "-seq", "-position")
    return next((old for old in candidates[:MOST_TWINS] if says_the_same(claim, old)), None)


@requires_transaction
def merge_into(card: Card, other: Card) -> None:
    """Merge `other` into `card`, joining the statements that both hold."""
    fewer, more = sorted((card, other), key=lambda one: one.statements)
    for claim, twin in _twins_between(fewer, more):
        claims_on(fewer).filter(statement=claim.statement).update(statement=twin.statement)
        if claim.slot not in Aspect.values:
            claims_on(fewer).filter(slot=claim.slot).update(slot=twin.slot)
    Mention.objects.filter(card=other).update(card=card)
    for match in matches_of(other).order_by("apart"):
        if (third := match.other_id if match.card_id == other.id else match.card_id) != card.id:
            note_match(card, third, apart=match.apart)
    card.own_title = card.own_title or other.own_title
    titles = dict.fromkeys([*card.other_titles, other.own_title, *other.other_titles])
    card.other_titles = [title for title in titles if title not in ("", card.own_title)]
    card.own_keys = sorted({*card.own_keys, *other.own_keys})
    card.kind = Card.Kind.PROJECT if Card.Kind.PROJECT in (card.kind, other.kind) else card.kind
    card.filed_as_id, card.filed_under = card.filed_as_id or other.filed_as_id, card.filed_under or other.filed_under
    card.save(update_fields=["own_title", "other_titles", "own_keys", "kind", "filed_as", "filed_under"])
    purge(Card.objects.filter(id=other.id))
    recount([card.id])


def _twins_between(fewer: Card, more: Card) -> Iterator[tuple[Claim, Claim]]:
    for ours in _statements_among(claims_on(fewer)):
        sharing = claims_on(more).filter(keys__overlap=list({key for claim in ours for key in claim.keys}))
        unmatched = set(ours)
        for theirs in _statements_among(sharing):
            for claim, twin in _twins_among([claim for claim in ours if claim in unmatched], theirs):
                unmatched.remove(claim)
                yield claim, twin


def _statements_among(claims: QuerySet[Claim]) -> Iterator[list[Claim]]:
    return pages(latest_of_each(claims).select_related("mention", "other"), size=STATEMENTS_AT_ONCE)


def _twins_among(ours: list[Claim], theirs: list[Claim]) -> Iterator[tuple[Claim, Claim]]:
    by_key = defaultdict[tuple[int, str, int], list[Claim]](list)
    for old in theirs:
        for key in old.keys:
            by_key[key, old.kind, old.weight].append(old)
    for claim in ours:
        rarest_first = sorted((by_key[key, claim.kind, claim.weight] for key in claim.keys), key=len)
        candidates = itertools.islice(itertools.chain(*rarest_first), MOST_TWINS)
        if twin := next((old for old in candidates if says_the_same(claim, old)), None):
            yield claim, twin


def matches_of(card: Card) -> QuerySet[Match]:
    return Match.objects.filter(Q(card=card) | Q(other=card))


def note_match(card: Card, other_id: UUID, *, apart: bool = False) -> None:
    """Record two cards as a possible match, or as different. A suggestion never overrides a member's `apart`."""
    stored = matches_of(card).filter(Q(card=other_id) | Q(other=other_id))
    if not (stored.update(apart=True) if apart else stored.exists()):
        whose = {"workspace_id": card.workspace_id, "bot_id": card.bot_id}
        Match.objects.create(**whose, card=card, other_id=other_id, apart=apart)


def recount(ids: Collection[UUID]) -> None:
    fetch(_RECOUNT, {"ids": list(ids)})


def prune_cards(ids: Collection[UUID]) -> None:
    """After claims were removed from these cards, delete the unused mentions and the empty cards, and recount."""
    said = (Exists(Claim.objects.filter(**{side: OuterRef("id")})) for side in ("mention", "other"))
    idle = Mention.objects.filter(*(~one for one in said), card__in=ids, speaks=False)
    purge(Mention.objects.filter(id__in=list(idle.values_list("id", flat=True))))
    empty = Card.objects.filter(~Exists(Mention.objects.filter(card=OuterRef("id"))), id__in=ids)
    purge(Card.objects.filter(id__in=list(empty.values_list("id", flat=True))))
    recount(ids)
