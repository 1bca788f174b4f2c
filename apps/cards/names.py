"""The stored names of cards: writing them, reading them, and finding cards by them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from apps.cards.models import Card, Mention, Name
from apps.cards.naming.identity import Identity, of_a_person, of_a_thing, united
from apps.core.text import fold_case
from apps.search.terms import keys_of

MOST_CANDIDATES = 300


@dataclass
class Naming:
    """The names of one card or mention, as far as the reader may know them."""

    kind: str
    own_title: str = ""
    names: list[Name] = field(default_factory=list)

    @property
    def best(self) -> Name | None:
        """The fullest name. Ties go to a profile's name, and then to the earliest."""
        return max((name for name in self.names if name.role != Name.Role.HINT), key=self._rank, default=None)

    @property
    def title(self) -> str:
        return self.own_title or (self.best.text if self.best else "…")

    @property
    def aliases(self) -> list[str]:
        texts = {
            fold_case(name.text): name.text for name in self.names if name.role not in (Name.Role.HINT, Name.Role.ID)
        }
        return [text for key, text in texts.items() if key != fold_case(self.title)]

    @property
    def hint(self) -> str:
        return next((name.text for name in self.names if name.role == Name.Role.HINT), "")

    @property
    def identity(self) -> Identity:
        accounts = Identity(accounts=frozenset(name.mention.account for name in self.names) - {""})
        said = {(name.text, name.role) for name in self.names} | {(self.own_title, Name.Role.NAME.value)}
        return accounts | united(identity_of(self.kind, text, role) for text, role in said if text)

    def _rank(self, name: Name) -> tuple[bool, ...]:
        if self.kind != Card.Kind.PERSON:
            return (name.role != Name.Role.ALIAS,)
        identity = identity_of(self.kind, name.text, name.role)
        is_full, is_a_name = (
            bool(identity.firsts and identity.lasts),
            bool(identity.keys) and not name.text.startswith("@"),
        )
        return (
            is_full,
            is_a_name,
            name.role != Name.Role.ID,
            name.role == Name.Role.PROFILE,
            name.role != Name.Role.ALIAS,
        )


def identity_of(kind: str, text: str, role: str = Name.Role.NAME) -> Identity:
    if role in (Name.Role.HINT, Name.Role.ID):
        return Identity()
    if kind != Card.Kind.PERSON:
        return of_a_thing(text)
    return of_a_person(text, is_alias=role == Name.Role.ALIAS, is_profile=role == Name.Role.PROFILE)


def hashed(keys: Iterable[str], bot_id: UUID) -> list[int]:
    """Hash each word of the keys separately, so that a phrase is found by any of its words."""
    return keys_of(sorted({word for key in keys for word in key.split()}), bot_id)


def add_name(mention: Mention, text: str, role: str, message_id: UUID | None = None) -> bool:
    """Add a name unless the mention already has it. Return whether it was added."""
    known = Name.objects.filter(mention=mention).values_list("text", "role")
    if any(fold_case(text) == fold_case(other) or role == its_role == Name.Role.HINT for other, its_role in known):
        return False
    keys = identity_of(mention.card.kind, text, role).keys | ({mention.account} - {""})
    Name.objects.create(
        workspace_id=mention.workspace_id,
        mention=mention,
        message_id=message_id,
        role=role,
        text=text,
        keys=hashed(keys, mention.card.bot_id),
    )
    return True


def names_of_cards(cards: Iterable[Card]) -> dict[UUID, Naming]:
    found = {card.id: Naming(card.kind, card.own_title) for card in cards}
    for name in _in_order(Q(mention__card__in=found)):
        found[name.mention.card_id].names.append(name)
    return found


def names_of_mentions(mentions: Iterable[Mention]) -> dict[UUID, Naming]:
    found = {mention.id: Naming(mention.card.kind) for mention in mentions}
    for name in _in_order(Q(mention__in=found)):
        found[name.mention_id].names.append(name)
    return found


def mentions_holding(keys: Iterable[str], bot_id: UUID, *where: Q, most: int = MOST_CANDIDATES) -> list[Mention]:
    """The mentions with a name that has any of the keys, ordered by shared keys, then by their card's size."""
    if not (wanted := hashed(keys, bot_id)):
        return []
    shared = RawSQL("cardinality(ARRAY(SELECT unnest(keys) INTERSECT SELECT unnest(%s::int[])))", [wanted])
    names = Name.objects.filter(*where, keys__overlap=wanted, mention__card__bot=bot_id).select_related("mention__card")
    ordered = names.order_by(shared.desc(), "-mention__card__statements", "id")[:most]
    return list(dict.fromkeys(name.mention for name in ordered))


def _in_order(*where: Q) -> QuerySet[Name]:
    return Name.objects.filter(*where).select_related("mention").defer("keys").order_by("id")
