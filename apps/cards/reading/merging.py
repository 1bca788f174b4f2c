"""Which cards are one, and which only may be."""

import itertools
from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from apps.cards.deck import matches_of, merge_into, note_match
from apps.cards.models import Card, Match, Mention, Name, Voice
from apps.cards.names import Naming, mentions_holding, names_of_cards
from apps.cards.naming.identity import Identity, Likeness, clash, compare
from apps.search.terms import terms_of

MOST_SUGGESTIONS = 3
MOST_NAMESAKES = 20


def merge_or_suggest(card: Card) -> None:
    """After a card has gained a name, merge it with a sure match, or record the possible matches as suggestions."""
    naming = names_of_cards([card])[card.id]
    identity = naming.identity
    apart = {one for pair in matches_of(card).filter(apart=True).values_list("card", "other") for one in pair}
    others = ~Q(mention__card__in=[card.id, *apart]) & of_the_kind(card.kind)
    mentions = mentions_holding(identity.telling_keys, card.bot_id, others)
    mentions += mentions_holding(identity.firsts, card.bot_id, others, most=MOST_NAMESAKES)
    cards = list(dict.fromkeys(mention.card for mention in mentions))
    names = names_of_cards(cards)
    alike = {other: compare(identity, names[other.id].identity) for other in cards}
    nearby = set() if all(one.is_the_owners for one in (naming, *names.values())) else _sharing_a_chat(card, cards)
    eligible = {one: alike[one] for one in cards if _may_merge(naming, names[one.id], alike[one], one.id in nearby)}
    best = max(eligible.values(), default=Likeness.DIFFERENT)
    equals = {other: names[other.id].identity for other, likeness in eligible.items() if likeness == best}
    if same := _the_one(card, naming, equals, best):
        voices = {card: naming.voice, same: names[same.id].voice}
        kept, gone = sorted(voices, key=lambda one: (one.statements == 0, -voices[one], one.created_at))
        merge_into(kept, gone)
        merge_or_suggest(kept)
        return
    doubts = card.kind in (Card.Kind.PERSON, Card.Kind.PROJECT)
    held_back = {other for other in cards if other not in eligible and alike[other] >= Likeness.LIKELY}
    doubtful = (one for one in cards if one in held_back or (doubts and alike[one] and one.kind == card.kind))
    for other in sorted(doubtful, key=lambda one: (names[one.id].voice, alike[one]))[::-1][:MOST_SUGGESTIONS]:
        note_match(card, other.id)


def _may_merge(ours: Naming, theirs: Naming, likeness: Likeness, share_a_chat: bool) -> bool:
    """Whether these names can be relied on. Any of the bot's users can take any name, or speak of a namesake."""
    lower, higher = sorted((ours, theirs), key=lambda naming: naming.voice)
    if lower.voice == Voice.SELF:
        return compare(lower.proven, higher.identity if higher.is_the_owners else higher.proven) == Likeness.CERTAIN
    if likeness < Likeness.CERTAIN and _are_described_apart(ours, theirs):
        return False
    if lower.is_the_owners or share_a_chat:
        return True
    is_common = all(one.kind in (Card.Kind.TOPIC, Card.Kind.FACT) for one in (ours, theirs))
    is_all_hearsay = higher.voice == Voice.HEARSAY and not (ours.own_title or theirs.own_title)
    return is_all_hearsay and (is_common or likeness == Likeness.CERTAIN)


def _are_described_apart(*namings: Naming) -> bool:
    """Whether both are said to be somebody, such as a dentist and a neighbour, with no word in common."""
    ours, theirs = (
        {term for name in naming.names if name.role == Name.Role.HINT for term in terms_of(name.text)}
        for naming in namings
    )
    return bool(ours and theirs and not ours & theirs)


def _sharing_a_chat(card: Card, others: Collection[Card]) -> set[UUID]:
    beside = Mention.objects.filter(card__in=others, chat__in=Mention.objects.filter(card=card).values("chat"))
    return set(beside.values_list("card", flat=True).distinct())


def _the_one(card: Card, naming: Naming, equals: dict[Card, Identity], likeness: Likeness) -> Card | None:
    """Choose which of the equally similar cards to merge with. The rest are considered again after the merge."""
    if likeness < Likeness.LIKELY:
        return None
    if likeness == Likeness.CERTAIN:
        return next(iter(equals))
    identity = naming.identity
    apart = Match.objects.filter(card__in=equals, other__in=equals, apart=True).values_list("card", "other")
    parted = {one for pair in apart for one in pair}
    if parted or any(clash(*pair) for pair in itertools.combinations(equals.values(), 2)):
        # The candidates conflict with each other, so merge only with an equally ambiguous card of the same name.
        undecided = (other for other, its in equals.items() if other.id not in parted and not its.accounts)
        exact = (
            other
            for other in undecided
            if (equals[other].lasts, equals[other].fathers) == (identity.lasts, identity.fathers)
            and equals[other].firsts == identity.firsts
        )
        return next(exact, None) if likeness == Likeness.FULL or identity.titles else None
    return next((other for other, its in equals.items() if not _has_a_rival(its, naming, likeness, card)), None)


def _has_a_rival(theirs: Identity, naming: Naming, likeness: Likeness, card: Card) -> bool:
    """Whether a third card fits `theirs` as well: a bare "Petrov" that could be Oleg is not merged with Ivan."""
    ours = naming.identity
    if card.kind != Card.Kind.PERSON or (
        likeness == Likeness.FULL and theirs.firsts <= ours.firsts and theirs.fathers >= ours.fathers
    ):
        return False
    rivals = {
        mention.card for mention in mentions_holding(theirs.telling_keys, card.bot_id, of_the_kind(card.kind))
    } - {card}
    others = (rival.identity for rival in names_of_cards(rivals).values() if rival.voice >= naming.voice)
    return any(compare(theirs, other) >= likeness and clash(ours, other) for other in others)


def of_the_kind(kind: str) -> Q:
    """A filter on names by card kind. Models confuse projects, topics and facts, so those count as one kind."""
    people = Q(mention__card__kind=Card.Kind.PERSON)
    return people if kind == Card.Kind.PERSON else ~people
