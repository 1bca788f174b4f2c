"""Chats that have the same readers: a forum's topics, or a person's private chat and their messages to channels."""

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from apps.chats.models import Chat

_SAME = ("bot_id", "channel", "external_id")


def with_the_same_readers(chat: Chat | None = None) -> QuerySet[Chat]:
    """The chat is among them. Without one, this is a subquery about the outer query's chat."""
    return Chat.objects.filter(**{name: getattr(chat, name) if chat else OuterRef(name) for name in _SAME})


def broadcasts_go_to(chat: Chat) -> Chat:
    """The one chat in which this chat's readers get broadcasts."""
    return _best_first(with_the_same_readers(chat)).first() or chat


def gets_the_broadcasts() -> Q:
    """A condition on chats: its readers get broadcasts here."""
    return Q(id=Subquery(_best_first(with_the_same_readers()).values("id")[:1]))


def has_opted_out(chat: Chat | None = None) -> Exists:
    """An opt-out in any of the readers' chats counts, since another of them may have got the broadcasts then."""
    return Exists(with_the_same_readers(chat).filter(opted_out=True))


def _best_first(chats: QuerySet[Chat]) -> QuerySet[Chat]:
    """A channel's admins read its direct messages too, so the person's own chat comes before those."""
    return chats.alias(is_a_channels=~Q(account="")).order_by("dormant", "is_a_channels", "created_at", "id")
