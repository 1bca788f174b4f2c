"""Forwards. One that somebody else made is a copy of its author's message, and goes when that does."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.bots.models import Bot
from apps.chats.models import Chat, Message, Person
from apps.chats.origins import Origin
from apps.core.paging import pages
from apps.privacy.models import Forward
from apps.privacy.people import is_known_by_name, is_telegram_id
from apps.privacy.screening import Arrival


def note_imported(chat: Chat, messages: Iterable[tuple[UUID, Arrival]]) -> None:
    origins = ((message_id, unless_own(one.origin, one.sender, one.name)) for message_id, one in messages)
    Forward.objects.bulk_create(new_forward(chat.bot, message_id, origin) for message_id, origin in origins if origin)


def forwards_of(person: Person, chat: Chat | None = None) -> QuerySet[Forward]:
    """In one chat, or in all. A name alone stands for the person where they have written, or if it is a full one."""
    theirs = Q(author=person.external_id) if is_telegram_id(person.channel, person.external_id) else Q(id=None)
    has_written = chat and Message.objects.filter(chat=chat, person=person).exists()
    if person.name and (has_written or is_known_by_name(person)):
        theirs |= Q(author="", name=person.name)
    return Forward.objects.filter(theirs, Q(message__chat=chat) if chat else Q(), bot=person.bot_id)


def forwards_by_original(chat: Chat, people: QuerySet[Person]) -> dict[int, list[int]]:
    """The ids of the forwards, in any chat, of these people's readable messages in this one, by each message's seq."""
    found, forwards = defaultdict[int, list[int]](list), Forward.objects.filter(bot=chat.bot_id).exclude(sent_at=None)
    if not (chat.channel_type.has_telegram_ids and forwards.exists()):
        return found
    theirs = Q(author__in=people.values("external_id")) | Q(author="", name__in=people.values("name"))
    readable = Message.objects.filter(chat=chat, person__in=people, withheld=False)
    originals = readable.values_list("seq", "sent_at", "person__external_id", "person__name")
    for page in pages(forwards.filter(theirs), "id"):
        for seq, at, author, name in originals.filter(sent_at__in={one.sent_at for one in page}):
            same = (one for one in page if one.sent_at == at and (one.author or one.name) in (author, name))
            found[seq] += (one.id for one in same)
    return found


def unless_own(origin: Origin | None, sender: str, name: str) -> Origin | None:
    if origin is None or (origin.author == sender if origin.author else origin.name in ("", name)):
        return None
    return origin


def new_forward(bot: Bot, message_id: UUID, origin: Origin, *, in_quote: bool = False) -> Forward:
    who = {"author": origin.author, "name": "" if origin.author else origin.name}
    return Forward(
        workspace_id=bot.workspace_id, bot=bot, message_id=message_id, in_quote=in_quote, sent_at=origin.sent_at, **who
    )
