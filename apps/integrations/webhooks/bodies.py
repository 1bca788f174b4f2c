"""An event's body, read from the rows as they are now."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone

from apps.attention.models import Item
from apps.bots.models import Bot
from apps.chats.dialog import people_in
from apps.chats.identities import site_id_of, telegram_id_of
from apps.chats.media import media_of
from apps.chats.models import Chat, Message, Person
from apps.integrations.models.webhooks import Delivery, Event
from apps.memory.models import Revision, Version
from apps.memory.sheet import Fact
from apps.memory.store import read_memory

Data = dict[str, Any]

MOST_CHANGES = 200
WAIT_FOR_MEDIA = timedelta(minutes=2)


class NotReady(Exception):
    """The message's voice or photo has yet to be put into words."""


def body_of(delivery: Delivery) -> bytes | None:
    """None if what the event tells of has been erased, forgotten or has expired."""
    data: Data | None = {"webhook_id": delivery.webhook_id}
    if delivery.type != Event.TEST:
        bot = Bot.objects.filter(id=str(delivery.bot_id)).first()
        told = bot and _WRITERS[delivery.type](delivery)
        data = {"bot": {"id": bot.id, "name": bot.name}, **told} if bot and told else None
    body = {"type": delivery.type, "timestamp": delivery.created_at, "data": data}
    return json.dumps(body, ensure_ascii=False, default=_as_text).encode() if data else None


def erasure_of(person: Person | None, chat: Chat | None, *, everywhere: bool) -> Data:
    return {"person": person and _ids_of(person), "chat": chat and _place_of(chat), "everywhere": everywhere}


def without_outside_ids(erased: Data | None) -> Data | None:
    return erased and erased | {
        name: dict.fromkeys(erased[name]) | {"id": erased[name]["id"], "channel": erased[name]["channel"]}
        for name in ("person", "chat")
        if erased[name]
    }


def _as_text(value: object) -> str:
    """Every time has the same length and zone, so that a receiver may compare them as text."""
    return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}" if isinstance(value, datetime) else str(value)


def _new_person(delivery: Delivery) -> Data | None:
    first = Message.objects.filter(id=delivery.subject).select_related("chat", "person").first()
    return _about(first.chat, first.person) if first and first.person else None


def _message(delivery: Delivery) -> Data | None:
    message = Message.objects.filter(id=delivery.subject, withheld=False).select_related("chat", "person").first()
    if message is None:
        return None
    media, is_due_a_reply = media_of(message), message.addressed and message.seq > message.chat.answered_seq
    is_unread = media and media.kind in ("sound", "image") and media.state in ("new", "reading")
    if is_unread and is_due_a_reply and timezone.now() - delivery.created_at < WAIT_FOR_MEDIA:
        raise NotReady
    is_a_persons = message.role == Message.Role.USER
    shown = {name: getattr(message, name) for name in ("id", "seq", "text", "attachment", "description", "forwarded")}
    shown |= {"author": "person" if is_a_persons else "member" if message.operator else "bot"}
    shown |= {"answers_seq": message.answers_seq, "metadata": message.metadata, "sent_at": message.sent_at}
    person = message.person if is_a_persons else _asker_of(message) or _user_of(message.chat)
    return _about(message.chat, person) | {"message": shown}


def _memory(delivery: Delivery) -> Data | None:
    if (version := Version.objects.filter(id=delivery.subject).select_related("chat__bot").first()) is None:
        return None
    revisions = Revision.objects.filter(version=version).select_related("field", "subject").order_by("id")
    changed = list(revisions[: MOST_CHANGES + 1])
    if not (changed or version.author == Version.Author.ERASURE):  # A forgotten note leaves not even its label.
        return None
    now = read_memory(version.chat, also={one.day for one in changed})
    changes = [_change(one, now.sheet.get(one.slot, Fact(""))) for one in changed[:MOST_CHANGES]]
    told = {"version": version.number, "author": version.author, "changes": changes, "memory": now.text}
    return _about(version.chat, _user_of(version.chat)) | told | {"more_changes": len(changed) > MOST_CHANGES}


def _change(revision: Revision, now: Fact) -> Data:
    return {
        "field_id": revision.field_id,
        "label": revision.field.label if revision.field else revision.label or revision.note,
        "value": revision.value or None,
        "day": revision.day,
        "person": _person(revision.subject),
        "is_current": revision.value == now.value,
    }


def _item(delivery: Delivery) -> Data | None:
    items = Item.objects.filter(id=delivery.subject, message__withheld=False)
    if (item := items.select_related("chat", "message__person").first()) is None:
        return None
    shown = {"id": item.id, "detail": item.detail, "words": item.words, "message_id": item.message_id}
    alert = {"alert": {"id": item.alert_id, "title": item.alert_title}} if item.kind == Item.Kind.ALERT else {}
    return _about(item.chat, item.message.person) | {"item": shown} | alert


def _asker_of(reply: Message) -> Person | None:
    asked = Message.objects.filter(chat=reply.chat_id, seq=reply.answers_seq or 0)
    return Person.objects.filter(id__in=asked.values("person")).first()


def _user_of(chat: Chat) -> Person | None:
    """Whose chat this is, unless several people write in it."""
    if chat.is_group or (chat.channel_type.has_shared_sessions and people_in(chat).count() > 1):
        return None
    latest = Message.objects.filter(chat=chat, person__isnull=False).order_by("-seq").values("person")[:1]
    return Person.objects.filter(id__in=latest).first()


def _about(chat: Chat, person: Person | None) -> Data:
    more = {"title": chat.title, "is_group": chat.is_group, "came_from": chat.came_from}
    return {"chat": _place_of(chat) | more, "person": _person(person)}


def _place_of(chat: Chat) -> Data:
    return {"id": str(chat.id), "channel": chat.channel, "external_id": chat.external_id}


def _person(person: Person | None) -> Data | None:
    return _ids_of(person) | {"name": person.name, "username": person.username} if person else None


def _ids_of(person: Person) -> Data:
    outside = {"telegram_id": telegram_id_of(person) or None, "site_id": site_id_of(person) or None}
    return {"id": str(person.id), "channel": person.channel, **outside}


_WRITERS: dict[str, Callable[[Delivery], Data | None]] = {
    Event.PERSON_CREATED: _new_person,
    Event.MESSAGE_RECEIVED: _message,
    Event.MESSAGE_SENT: _message,
    Event.MEMORY_UPDATED: _memory,
    Event.ALERT_FIRED: _item,
    Event.HANDOFF_REQUESTED: _item,
    Event.PERSON_ERASED: lambda delivery: delivery.erased,
}
