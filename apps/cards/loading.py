"""Choosing some of a card's statements in Postgres, and loading a bounded number of their claims.

A card may hold a claim from every message of a long chat, so nothing reads one whole.
"""

from collections.abc import Collection
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, TextField, Value, When, Window
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, Concat, Lag, Lead, NullIf, RowNumber, Trim
from django.utils.translation import gettext

from apps.cards.deck import latest_of_each
from apps.cards.models import Aspect, Card, Claim, Mention, Voice
from apps.chats.models import Chat

MOST_CLAIMS = 3000
FEWEST_SOURCES = 3

_EARLIEST_FIRST = ("said_at", "seq", "position")
_LATEST_FIRST = ("-said_at", "-seq", "-position")


def statements_on(cards: Collection[Card], only: Chat | None = None) -> QuerySet[Any]:
    """A claim for each statement on the cards: current aspects first, then by voice, what is open, and the latest.

    With `only`, each card is one of that chat's mentions.
    """
    theirs = Q(chat=only, id__in=[card.id for card in cards]) if only else Q(card__in=cards)
    # As a subquery, this would keep Postgres from using an index for either side of the OR.
    mentions = list(Mention.objects.filter(theirs).values_list("id", flat=True))
    card, other = ("mention_id", "other_id") if only else ("mention__card_id", "other__card_id")
    claims = Claim.objects.filter(Q(mention__in=mentions) | Q(other__in=mentions))
    aspects = Claim.objects.filter(mention__in=mentions, slot__in=Aspect.values, voice__gt=Voice.HEARSAY)
    current = aspects.order_by(card, "slot", *_LATEST_FIRST).distinct(card, "slot").values("message")
    found = latest_of_each(claims, *["mention_id"] * bool(only)).alias(is_done=Coalesce("ticked", "done"))
    return found.alias(
        card=Case(When(mention__in=mentions, then=card), default=other),
        is_main=Case(When(slot__in=Aspect.values, message__in=current, then=1), default=0),
        is_open=Case(When(kind__in=[Claim.Kind.TASK, Claim.Kind.QUESTION], is_done=False, then=1), default=0),
    ).order_by("-is_main", "-voice", "-is_open", *_LATEST_FIRST, "id")


def best_statements_on(cards: Collection[Card], only: Chat | None, keys: Collection[int], most: int) -> list[Any]:
    """Up to `most` for each card and voice, first those that share `keys`, with `card_id` and the card's `total`."""
    if not cards:
        return []
    shared = RawSQL("cardinality(ARRAY(SELECT unnest(keys) INTERSECT SELECT unnest(%s::int[])))", [list(keys)])
    order: list[Any] = [shared.desc(), "-is_main", "-is_open", *_LATEST_FIRST]
    ranked = statements_on(cards, only).annotate(
        card_id=F("card"),
        total=Window(Count("id"), partition_by="card"),
        place=Window(RowNumber(), partition_by=["card", "voice"], order_by=order),
    )
    return list(ranked.filter(place__lte=most).order_by())


def claims_behind(chosen: Collection[Claim], only: Chat | None = None) -> list[Claim]:
    """The claims of the statements that these belong to, and those that may have superseded them."""
    if not chosen:
        return []
    mentions = Mention.objects.filter(id__in={claim.mention_id for claim in chosen})
    statements = {claim.statement for claim in chosen}
    claims = Claim.objects.filter(
        Q(mention__in=mentions) if only else Q(mention__card__in=mentions.values("card")),
        Q(statement__in=statements) | Q(slot__in={claim.slot for claim in chosen}),
    )
    if claims[: MOST_CLAIMS + 1].count() <= MOST_CLAIMS:
        return list(with_sources(claims))

    place = ["mention" if only else "mention__card", "slot", "voice"]
    claims = claims.alias(
        previous=Window(Lag("statement"), partition_by=place, order_by=_EARLIEST_FIRST),
        following=Window(Lead("statement"), partition_by=place, order_by=_EARLIEST_FIRST),
        from_the_start=Window(RowNumber(), partition_by="statement", order_by=_EARLIEST_FIRST),
        from_the_end=Window(RowNumber(), partition_by=["statement", "voice"], order_by=_LATEST_FIRST),
    )
    theirs, sources = Q(statement__in=statements), max(MOST_CLAIMS // len(statements), FEWEST_SOURCES)
    ends = claims.filter(theirs & (Q(from_the_start=1) | Q(from_the_end__lte=sources)) | Q(following__isnull=True))
    # The claims at which a slot's value changes give the dates between which a statement held.
    turns = claims.filter(theirs | Q(previous__in=statements), ~Q(previous=F("statement"))).order_by("-said_at")
    ids = {*ends.values_list("id", flat=True), *turns.values_list("id", flat=True)[:MOST_CLAIMS]}
    return list(with_sources(Claim.objects.filter(id__in=ids | {claim.id for claim in chosen})))


def with_sources(claims: QuerySet[Claim]) -> QuerySet[Claim]:
    """Select the claims' mentions, and annotate `chat_name`, `message_number`, `expired` and `said_by`."""
    return claims.select_related("mention", "other").annotate(
        chat_name=Coalesce(NullIf("chat__title", Value("")), "chat__external_id", output_field=TextField()),
        message_number=F("message__external_id"),
        expired=F("message__expired"),
        said_by=Concat(_said_by(), _forwarded_from(), output_field=TextField()),
    )


def _forwarded_from() -> Case:
    named = Concat(Value(f", {gettext('forwarded from')} "), "message__forwarded_from", output_field=TextField())
    return Case(
        When(Q(message__forwarded=False) | Q(message__forwards_own_words=True), then=Value("")),
        When(message__forwarded_from="", then=Value(f", {gettext('forwarded')}")),
        default=named,
        output_field=TextField(),
    )


def _said_by() -> Case:
    """The writer's name. One of the bot's users also gets their username or id, since they can take any name."""
    name, username, number = (f"message__person__{field}" for field in ("name", "username", "external_id"))
    text = TextField()
    handle = Case(
        When(Q((username, "")), then=Concat(Value("id "), number, output_field=text)),
        default=Concat(Value("@"), username, output_field=text),
    )
    return Case(
        When(message__person=None, then=Value("")),
        When(voice=Voice.OWNER, then=name),
        default=Trim(Concat(name, Value(" ("), handle, Value(")"), output_field=text)),
        output_field=text,
    )
