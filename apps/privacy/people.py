"""Recognising one person across a bot's channels and imports."""

import re
from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from apps.chats.channel_types import channel_names, registered
from apps.chats.dialog import chats_of, people_in
from apps.chats.models import Chat, Message, Person
from apps.core.words import stems
from apps.privacy.keywords import Keywords

TELEGRAM_ID = r"^-?[0-9]+$"


def is_telegram_id(channel: str, external_id: str) -> bool:
    return registered[channel].has_telegram_ids and bool(re.match(TELEGRAM_ID, external_id))


def lacks_an_id(channel: str, external_id: str) -> bool:
    """Whether this chat or sender came from an export without ids, and was given one here."""
    return registered[channel].is_imported and not is_telegram_id(channel, external_id)


def is_known_by_name(person: Person) -> bool:
    """Whether their name may stand for them everywhere: it is a full one, and no two Telegram accounts have it."""
    if not registered[person.channel].has_telegram_ids or len(re.findall(r"[^\W\d_]{2,}\w*", person.name)) < 2:
        return False
    with_ids = Person.objects.filter(channel__in=channel_names(has_telegram_ids=True), external_id__regex=TELEGRAM_ID)
    return with_ids.filter(bot=person.bot_id, name=person.name).values("external_id").distinct().count() <= 1


def channels_of(person: Person) -> Collection[str]:
    """The channels in which the person's id means them."""
    shared = is_telegram_id(person.channel, person.external_id)
    return channel_names(has_telegram_ids=True) if shared else [person.channel]


def same_account(person: Person) -> QuerySet[Person]:
    """The person's rows: one Telegram account has one for the bot's own chats, and one for imported chats."""
    return Person.objects.filter(bot=person.bot_id, channel__in=channels_of(person), external_id=person.external_id)


def namesakes_without_ids(person: Person) -> list[Person]:
    """The speakers of exports without ids who are taken for this person: by name alone, or by name and chat."""
    if not (person.name and registered[person.channel].has_telegram_ids):
        return []
    imported = Person.objects.filter(bot=person.bot_id, channel__in=channel_names(is_imported=True))
    namesakes = imported.filter(name=person.name).exclude(external_id__regex=TELEGRAM_ID).exclude(id=person.id)
    if is_known_by_name(person):
        return list(namesakes)
    return [one for one in namesakes if (chats_of(one) & chats_of(person)).exists()]


def names_of(person: Person, chat: Chat) -> Keywords:
    """The person's username, full name, and each part of the name that nobody else in the chat has."""
    name = stems(person.name)
    others = {stems(other) for other in people_in(chat).exclude(id=person.id).values_list("name", flat=True)}
    signs = [stems(person.username), *(frozenset([word]) for word in name.difference(*others))]
    if not any(name < other for other in others):
        signs.append(name)
    return Keywords(frozenset(filter(None, signs)))


def drop_people_without_messages(ids: Collection[UUID]) -> None:
    """Delete those of the people who have no message left with this bot, since a name is personal data too."""
    locked = [person.id for person in Person.objects.filter(id__in=ids).order_by("id").select_for_update()]
    Person.objects.filter(~Exists(Message.objects.filter(person=OuterRef("id"))), id__in=locked).delete()
