"""Reads cards for display. Members and the bot's admin see all of a card; a chat sees only what was said in it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid5
from zoneinfo import ZoneInfo

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.cards.loading import claims_behind, with_sources
from apps.cards.models import Aspect, Card, Claim, Match, Mention, Name
from apps.cards.names import Naming, hashed, mentions_holding, names_of_cards, names_of_mentions
from apps.cards.naming.search import Text
from apps.cards.naming.spelling import words_in
from apps.cards.statements import Statement, fold
from apps.chats.models import Chat
from apps.core.text import one_line

MOST_SEARCHED_WORDS = 6
KINDS: dict[str, Any] = {"person": _("People"), "project": _("Projects"), "topic": _("Topics"), "fact": _("Facts")}
SECTIONS = {
    "fact": _("Facts"),
    "decision": _("Decided"),
    "question": _("Unsettled"),
    "task": _("Tasks"),
    "hearsay": _("Unconfirmed: told by the bot's users"),
    "superseded": _("No longer so"),
}


@dataclass(frozen=True)
class Label:
    """A card with the names that one reader may see."""

    card: Card
    naming: Naming

    @property
    def title(self) -> str:
        return self.naming.title


@dataclass(frozen=True)
class Line:
    """A statement with the cards that it is about, except the one that it is shown on."""

    statement: Statement
    about: Label | None
    link: Label | None


@dataclass(frozen=True)
class Place:
    mention: Mention
    naming: Naming
    claims: int


@dataclass(frozen=True)
class Pair:
    """Two cards suggested for merging. The one with more statements comes first."""

    id: UUID
    cards: list[Label]


@dataclass
class Sheet:
    label: Label
    lines: list[Line] = field(default_factory=list)

    @property
    def sections(self) -> dict[str, list[Line]]:
        """The lines by section, without empty sections. Main facts and open tasks come first, then the latest."""
        found: dict[str, list[Line]] = {name: [] for name in SECTIONS}
        for line in sorted(self.lines, key=lambda line: _precedence(line.statement)):
            statement = line.statement
            found["superseded" if statement.until else "hearsay" if statement.is_hearsay else statement.kind].append(
                line
            )
        return {name: lines for name, lines in found.items() if lines}

    @property
    def related(self) -> list[Label]:
        labels = (label for line in self.lines for label in (line.about, line.link) if label)
        return list({label.card.id: label for label in labels}.values())

    @property
    def involved(self) -> list[Label]:
        """A project's people. On one of the owner's, the bot's users cannot put anybody among them."""
        if self.label.card.kind != Card.Kind.PROJECT:
            return []
        counted = Sheet(self.label, [line for line in self.lines if line.statement.voice >= self.label.naming.voice])
        return [label for label in counted.related if label.card.kind == Card.Kind.PERSON]

    @property
    def also(self) -> list[Label]:
        involved = {label.card.id for label in self.involved}
        return [label for label in self.related if label.card.id not in involved]


def cards_of(bot: Bot) -> QuerySet[Card]:
    return Card.objects.filter(bot=bot, statements__gt=0)


def labels_of(cards: Collection[Card], only: Chat | None = None) -> list[Label]:
    """Label the cards. With `only`, each card is one of that chat's mentions, and gets only that chat's names."""
    names = names_of_mentions(Mention(id=card.id, card=card) for card in cards) if only else names_of_cards(cards)
    return [Label(card, names[card.id]) for card in cards]


def titles_from(chat: Chat, most: int) -> list[str]:
    """The titles of the cards that the chat most recently added to, in the chat's own names."""
    said = Claim.objects.filter(chat=chat).values("mention").annotate(last=Max("seq")).order_by("-last")
    cards = _as_cards(Mention.objects.filter(id__in=[row["mention"] for row in said[:most]]).select_related("card"))
    return sorted({label.title for label in labels_of(cards, chat)})


def has_expired(claim: Any) -> bool:
    """Whether the claim's message has expired. The claim must come from `with_sources`."""
    return bool(claim.expired)


def source_of(claim: Claim, zone: ZoneInfo, quoted: Callable[[str], str] = one_line, *, with_writer: bool) -> str:
    """The claim's chat, message id and date. The claim must come from `with_sources`."""
    named: Any = claim
    where = (
        f"{quoted(named.chat_name)}, #{named.message_number or claim.seq}, {claim.said_at.astimezone(zone):%Y-%m-%d}"
    )
    return f"{where}, {quoted(named.said_by)}" if with_writer and named.said_by else where


def sheets_of(cards: Collection[Card], chosen: Collection[Claim], only: Chat | None = None) -> list[Sheet]:
    """Each card with the statements of the `chosen` claims, which are some of `statements_on` the cards."""
    statements = _statements_of(chosen, only)
    labels = _labels_for(statements, cards, only)
    sheets = {card.id: Sheet(labels[card.id]) for card in cards}
    for statement in statements:
        about, link = labels[statement.card_id], labels[statement.other_id] if statement.other_id else None
        if statement.card_id in sheets:
            sheets[statement.card_id].lines.append(Line(statement, None, link))
        if statement.other_id and statement.other_id in sheets:
            sheets[statement.other_id].lines.append(Line(statement, about, None))
    return list(sheets.values())


def lines_of(claims: QuerySet[Claim], only: Chat | None = None) -> list[Line]:
    """Fold the claims into statements, each labelled with the cards that it is about."""
    return _as_lines(_folded(list(with_sources(claims)), only), only)


def named_in(words: Text, bot: Bot, only: Chat | None) -> list[Card]:
    """The cards that a text names, by words alone. A chat finds a card only by the names that it knows itself."""
    where = Q(mention__chat=only) if only else Q(mention__card__statements__gt=0)
    mentions = mentions_holding(words.keys, bot.id, where)
    cards = _as_cards(mentions) if only else [mention.card for mention in mentions]
    if words.keys and not only:
        cards += cards_of(bot).exclude(own_keys=[]).filter(own_keys__overlap=hashed(words.keys, bot.id))
    labels = labels_of([*dict.fromkeys(cards)], only)
    found: list[Card] = []
    # The higher voices come first, and a fuller name in a lower one does not hide them.
    for voice in sorted({label.naming.voice for label in labels}, reverse=True):
        found += words.named_among({one.card: one.naming.identity for one in labels if one.naming.voice >= voice})
    return list(dict.fromkeys(found))


def called(words: str, bot: Bot) -> Q:
    """A filter for a search box: every word must be part of one of the card's names, or a form of one."""
    found = Q()
    for word in words_in(words)[:MOST_SEARCHED_WORDS]:
        like = Q(text__icontains=word) | Q(keys__overlap=hashed(Text(word).keys, bot.id))
        titled = Q(own_title__icontains=word) | Q(other_titles__icontains=word)
        found &= titled | Q(Exists(Name.objects.filter(like, mention__card=OuterRef("id"))))
    return found


def sole_chats_of(cards: Collection[Card]) -> dict[UUID, Chat]:
    """Map each card known to only one chat to that chat, which is often all that tells namesakes apart."""
    counted = Mention.objects.filter(card__in=cards).values("card").annotate(chats=Count("chat", distinct=True))
    sole = Mention.objects.filter(card__in=counted.filter(chats=1).values("card")).select_related("chat")
    return {mention.card_id: mention.chat for mention in sole}


def mentions_on(card: Card) -> QuerySet[Any]:
    """The card as each chat knows it, the chat that says the most first."""
    said = Subquery(Claim.objects.filter(mention=OuterRef("id")).values("mention").annotate(n=Count("*")).values("n"))
    mentions = Mention.objects.filter(card=card).select_related("card", "chat").annotate(said=Coalesce(said, 0))
    return mentions.order_by("-said", "created_at", "id")


def places_of(mentions: Collection[Any]) -> list[Place]:
    """Some of `mentions_on` a card, each with its chat's own names for it."""
    names = names_of_mentions(mentions)
    return [Place(mention, names[mention.id], mention.said) for mention in mentions]


def tasks_of(bot: Bot, *, done: bool) -> QuerySet[Claim]:
    """The latest claim of each task that nothing has replaced."""
    later = Q(said_at__gt=OuterRef("said_at")) | Q(said_at=OuterRef("said_at"), seq__gt=OuterRef("seq"))
    later |= Q(message=OuterRef("message"), statement=OuterRef("statement"), position__gt=OuterRef("position"))
    overruling = later & Q(voice__gte=OuterRef("voice")) | Q(
        statement=OuterRef("statement"), voice__gt=OuterRef("voice")
    )
    followed = Claim.objects.filter(overruling, bot=bot, slot=OuterRef("slot"), mention__card=OuterRef("mention__card"))
    tasks = Claim.objects.filter(~Exists(followed), bot=bot, kind=Claim.Kind.TASK)
    return tasks.alias(state=Coalesce("ticked", "done")).filter(state=done)


def whole_statements(latest: Collection[Claim]) -> list[Line]:
    """The full statements that these claims belong to, in the order of the claims."""
    lines = {line.statement.latest.statement: line for line in _as_lines(_statements_of(latest, None), None)}
    return [lines[key] for key in dict.fromkeys(claim.statement for claim in latest) if key in lines]


def suggestions_of(bot: Bot) -> QuerySet[Match]:
    matches = Match.objects.filter(bot=bot, apart=False, card__statements__gt=0, other__statements__gt=0)
    return matches.select_related("card", "other").order_by("created_at")


def pairs_in(matches: Collection[Match]) -> list[Pair]:
    labels = {one.card.id: one for one in labels_of({card for match in matches for card in (match.card, match.other)})}
    pairs = ((match.id, [labels[match.card_id], labels[match.other_id]]) for match in matches)
    return [Pair(match_id, sorted(both, key=lambda label: -label.card.statements)) for match_id, both in pairs]


def _as_cards(mentions: Iterable[Mention]) -> list[Card]:
    """Present each mention as its own card. A merge may rest on another chat's messages, so it is not revealed."""
    return [Card(id=mention.id, kind=mention.card.kind, bot_id=mention.card.bot_id) for mention in mentions]


def _statements_of(chosen: Collection[Claim], only: Chat | None) -> list[Statement]:
    ids = {claim.id for claim in chosen}
    return [one for one in _folded(claims_behind(chosen, only), only) if any(claim.id in ids for claim in one.claims)]


def _as_lines(statements: Collection[Statement], only: Chat | None) -> list[Line]:
    labels = _labels_for(statements, [], only)
    return [Line(one, labels[one.card_id], labels[one.other_id] if one.other_id else None) for one in statements]


def _folded(claims: Collection[Claim], only: Chat | None) -> list[Statement]:
    for claim in claims if only else ():
        claim.statement = uuid5(claim.mention_id, claim.statement.hex)
        for mention in filter(None, (claim.mention, claim.other)):
            mention.card_id = mention.id
    return fold(claims)


def _labels_for(statements: Iterable[Statement], cards: Collection[Card], only: Chat | None) -> dict[UUID, Label]:
    ids = {one for statement in statements for one in (statement.card_id, statement.other_id) if one}
    ids -= {card.id for card in cards}
    others = (
        _as_cards(Mention.objects.filter(id__in=ids).select_related("card"))
        if only
        else Card.objects.filter(id__in=ids)
    )
    return {label.card.id: label for label in labels_of([*cards, *others], only)}


def _precedence(statement: Statement) -> tuple[bool, int, float]:
    aspect = statement.fullest.aspect
    rank = Aspect.values.index(aspect) if aspect and not statement.until else len(Aspect.values)
    return statement.done, rank, -statement.since.timestamp()
