"""The stored names of cards: writing them, reading them, and finding cards by them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from apps.cards.deck import matches_of
from apps.cards.models import Card, Mention, Name, Voice
from apps.cards.naming.identity import Identity, Likeness, compare, of_a_person, of_a_thing, united
from apps.core.text import fold_case
from apps.search.terms import keys_of

MOST_CANDIDATES = 300

_UNMATCHED = (Name.Role.HINT, Name.Role.ID)


@dataclass
class Naming:
    """The names of one card or mention, as far as the reader may know them."""

    kind: str
    own_title: str = ""
    names: list[Name] = field(default_factory=list)
    other_titles: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Drop the names of a lower voice, or anybody could rename a card or tie it to another by an alias."""
        least = max((name.voice for name in self.names if name.role not in _UNMATCHED), default=Voice.HEARSAY)
        self._accounts = frozenset(name.mention.account for name in self.names) - {""}
        self.names = [name for name in self.names if name.voice >= least or _is_a_username(name)]

    @property
    def voice(self) -> Voice:
        """The highest voice that has named it."""
        return Voice(max((name.voice for name in self.names), default=Voice.HEARSAY))

    @property
    def is_the_owners(self) -> bool:
        return self.voice == Voice.OWNER

    @property
    def best(self) -> Name | None:
        """The preferred name, or else the fullest. Ties go to a profile's name, and then to the earliest."""
        return max((name for name in self.names if name.role != Name.Role.HINT), key=self._rank, default=None)

    @property
    def title(self) -> str:
        return self.own_title or (self.best.text if self.best else "…")

    @property
    def aliases(self) -> list[str]:
        said = (name.text for name in self.names if name.role not in _UNMATCHED)
        texts = {fold_case(text): text for text in (*self.other_titles, *said)}
        return [text for key, text in texts.items() if key != fold_case(self.title)]

    @property
    def hint(self) -> str:
        return next((name.text for name in self.names if name.role == Name.Role.HINT), "")

    @property
    def identity(self) -> Identity:
        said = {(name.text, name.role) for name in self.names}
        said |= {(title, Name.Role.NAME.value) for title in (self.own_title, *self.other_titles)}
        named = united(identity_of(self.kind, text, role) for text, role in said if text)
        return Identity(accounts=self._accounts) | named

    @property
    def proven(self) -> Identity:
        """The part of its identity that the channel vouches for, and that nobody can take by typing it."""
        usernames = frozenset(name.text.casefold() for name in self.names if _is_a_username(name))
        return Identity(accounts=self._accounts, usernames=usernames)

    def _rank(self, name: Name) -> tuple[bool, ...]:
        if self.kind != Card.Kind.PERSON:
            return (name.preferred, name.role != Name.Role.ALIAS)
        identity = identity_of(self.kind, name.text, name.role)
        is_full, is_a_name = (
            bool(identity.firsts and identity.lasts),
            bool(identity.keys) and not name.text.startswith("@"),
        )
        return (
            name.preferred,
            is_full,
            is_a_name,
            name.role != Name.Role.ID,
            name.role == Name.Role.PROFILE,
            name.role != Name.Role.ALIAS,
        )


def identity_of(kind: str, text: str, role: str = Name.Role.NAME) -> Identity:
    if role in _UNMATCHED:
        return Identity()
    if kind != Card.Kind.PERSON:
        return of_a_thing(text)
    return of_a_person(text, is_alias=role == Name.Role.ALIAS, is_profile=role == Name.Role.PROFILE)


def hashed(keys: Iterable[str], bot_id: UUID) -> list[int]:
    """Hash each word of the keys separately, so that a phrase is found by any of its words."""
    return keys_of(sorted({word for key in keys for word in key.split()}), bot_id)


def add_name(mention: Mention, text: str, role: str, message_id: UUID | None = None, *, voice: int) -> bool:
    """Add a name, or raise the voice of one that the mention already has. Return whether that changed anything."""
    for known in Name.objects.filter(mention=mention).only("text", "role", "voice"):
        if fold_case(text) == fold_case(known.text):
            return known.voice < voice and bool(Name.objects.filter(id=known.id).update(voice=voice))
        if role == known.role == Name.Role.HINT and known.voice >= voice:
            return False
    keys = identity_of(mention.card.kind, text, role).keys | ({mention.account} - {""})
    Name.objects.create(
        workspace_id=mention.workspace_id,
        mention=mention,
        message_id=message_id,
        role=role,
        text=text,
        voice=voice,
        keys=hashed(keys, mention.card.bot_id),
    )
    return True


def vouch_for(names: Iterable[Name]) -> None:
    Name.objects.filter(id__in=[name.id for name in names]).update(voice=Voice.OWNER)


def names_of_cards(cards: Collection[Card]) -> dict[UUID, Naming]:
    """A name that many chats know is read once, from the first of them."""
    alike = ("mention__card_id", "text", "role", "voice", "mention__account")
    firsts = Name.objects.filter(mention__card__in=cards).order_by(*alike, "-preferred", "id").distinct(*alike)
    found = defaultdict[UUID, list[Name]](list)
    for name in _in_order(Q(id__in=firsts.values("id"))):
        found[name.mention.card_id].append(name)
    return {card.id: Naming(card.kind, card.own_title, found[card.id], card.other_titles) for card in cards}


def names_of_mentions(mentions: Iterable[Mention]) -> dict[UUID, Naming]:
    kinds, found = {mention.id: mention.card.kind for mention in mentions}, defaultdict[UUID, list[Name]](list)
    for name in _in_order(Q(mention__in=kinds)):
        found[name.mention_id].append(name)
    return {mention_id: Naming(kind, names=found[mention_id]) for mention_id, kind in kinds.items()}


def cards_called_like(speaker: Mention) -> list[UUID]:
    """The speaker's card, and those that their chat knows by their full name, unless a member has kept them apart."""
    identity = names_of_mentions([speaker])[speaker.id].identity
    apart = {one for pair in matches_of(speaker.card).filter(apart=True).values_list("card", "other") for one in pair}
    others = Q(mention__chat=speaker.chat_id, mention__speaks=False) & ~Q(mention__card__in=apart)
    names = names_of_mentions(found := mentions_holding(identity.telling_keys, speaker.card.bot_id, others))
    return [
        speaker.card_id,
        *(one.card_id for one in found if compare(identity, names[one.id].identity) >= Likeness.FULL),
    ]


def mentions_holding(keys: Iterable[str], bot_id: UUID, *where: Q, most: int = MOST_CANDIDATES) -> list[Mention]:
    """The mentions with a name that has any of the keys, ordered by voice, shared keys and their card's size."""
    if not (wanted := hashed(keys, bot_id)):
        return []
    shared = RawSQL("cardinality(ARRAY(SELECT unnest(keys) INTERSECT SELECT unnest(%s::int[])))", [wanted])
    names = Name.objects.filter(*where, keys__overlap=wanted, mention__card__bot=bot_id).select_related("mention__card")
    ordered = names.order_by("-voice", shared.desc(), "-mention__card__statements", "id")[:most]
    return list(dict.fromkeys(name.mention for name in ordered))


def _is_a_username(name: Name) -> bool:
    return name.role == Name.Role.PROFILE and name.text.startswith("@")


def _in_order(*where: Q) -> QuerySet[Name]:
    return Name.objects.filter(*where).select_related("mention").defer("keys").order_by("id")
