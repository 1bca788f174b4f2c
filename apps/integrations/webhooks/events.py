"""What counts as an event. Each is stored in the transaction that causes it.

Only what happens live in real chats counts. Imports, replays, broadcasts and retention touch every chat at once, and
would flood the receiver.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from apps.attention.models import Item
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.chats.channel_types import registered
from apps.chats.dialog import people_in
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.database import requires_transaction
from apps.integrations.models.webhooks import Delivery, Event, Webhook
from apps.integrations.webhooks.bodies import erasure_of
from apps.integrations.webhooks.log import wake
from apps.memory.backlog import is_backlog
from apps.memory.models import Memory, Version

_OF_ITEMS: dict[str, Event] = {Item.Kind.ALERT: Event.ALERT_FIRED, Item.Kind.HANDOFF: Event.HANDOFF_REQUESTED}


def note_received(bot: Bot, channel: str, message: Message, is_new_person: bool) -> None:
    if not _is_live(channel):
        return
    if is_new_person:
        _record(bot, Event.PERSON_CREATED, message.id)
    if message.kind == Message.Kind.DIALOG:  # A command can name what is to be forgotten.
        _record(bot, Event.MESSAGE_RECEIVED, message.id)


def note_written(chat: LockedChat, message: Message) -> None:
    if _is_heard(chat) and message.kind == Message.Kind.DIALOG and not message.broadcast:
        _record(chat.bot, Event.MESSAGE_SENT, message.id)


def note_version(chat: LockedChat, memory: Memory, version: Version) -> None:
    is_news = {
        Version.Author.MODEL: not is_backlog(chat, memory.cursor),
        Version.Author.MEMBER: True,
        Version.Author.ERASURE: not chat.dormant,
    }
    if _is_heard(chat) and is_news.get(Version.Author(version.author)):
        # A receiver learns what to remove on every plan.
        _record(chat.bot, Event.MEMORY_UPDATED, version.id, on_any_plan=version.author == Version.Author.ERASURE)


def note_item(chat: LockedChat, item: Item) -> None:
    if _is_heard(chat) and (event := _OF_ITEMS.get(item.kind)):
        _record(chat.bot, event, item.id)


def note_erasure(bot: Bot, chat: Chat | None, person: Person | None) -> None:
    place = chat or person
    if not (place and _is_live(place.channel) and (webhooks := _webhooks_for(bot, Event.PERSON_ERASED))):
        return
    told = _erased_with(chat, person) if chat else [erasure_of(person, None, everywhere=True)]
    _store(webhooks, bot, Event.PERSON_ERASED, [{"erased": one} for one in told])


def _erased_with(chat: Chat, only: Person | None) -> list[dict[str, Any]]:
    """Leaving a group's history is no news about somebody whom the bot still knows from another chat."""
    elsewhere = Exists(Message.objects.filter(person=OuterRef("id")).exclude(chat=chat))
    people = (Person.objects.filter(id=only.id) if only else people_in(chat)).annotate(stays=elsewhere)
    told = [erasure_of(one, chat, everywhere=not one.stays) for one in people if not (one.stays and chat.is_group)]
    return told if told or chat.is_group else [erasure_of(None, chat, everywhere=True)]


def _is_live(channel: str) -> bool:
    return not (registered[channel].is_test or registered[channel].is_imported)


def _is_heard(chat: LockedChat) -> bool:
    return chat.has_webhooks and _is_live(chat.channel)


def _record(bot: Bot, event: Event, subject: UUID | int, *, on_any_plan: bool = False) -> None:
    webhooks = _webhooks_for(bot, event)
    if webhooks and (on_any_plan or entitlements_of(webhooks[0].workspace).tools):
        _store(webhooks, bot, event, [{"subject": str(subject)}])


def _webhooks_for(bot: Bot, event: Event) -> list[Webhook]:
    found = Webhook.objects.filter(Q(bot=None) | Q(bot=bot), workspace=bot.workspace_id, events__contains=[event])
    return list(found.select_related("workspace").only("workspace", "enabled", "failures"))


@requires_transaction
def _store(webhooks: Sequence[Webhook], bot: Bot, event: Event, rows: Sequence[dict[str, Any]]) -> None:
    shared = {"workspace_id": bot.workspace_id, "bot_id": bot.id, "type": event}
    Delivery.objects.bulk_create((Delivery(webhook=to, **shared, **row) for to in webhooks for row in rows), 1000)
    for webhook in webhooks:
        if webhook.enabled and not webhook.failures:  # `start_due` wakes a failing one after its rest.
            wake(webhook)
