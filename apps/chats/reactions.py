"""Thumbs up and down on the bot's messages."""

from typing import Any

from django.db.models import F, QuerySet

from apps.bots.models import Bot
from apps.chats.intake import Address, topics_at
from apps.chats.models import Activity, Chat, Message, Person, Reaction
from apps.core.database import requires_transaction


@requires_transaction
def react(bot: Bot, *, address: Address, message_id: str, reader: str, liked: bool | None) -> None:
    """Stores a reaction and updates the day's totals. `liked` is None when the reader has removed their reaction."""
    # A reaction names no forum topic, so every topic of the chat is searched.
    chats = list(topics_at(bot, address).values_list("id", flat=True))
    sent = Message.objects.filter(chat__in=chats, role=Message.Role.ASSISTANT, part_ids__contains=[message_id])
    if (found := sent.order_by("-seq").only("chat_id").first()) is None:
        return
    list(Chat.objects.filter(id=found.chat_id).select_for_update(no_key=True).values_list("id"))
    # The message was erased while we waited for the chat's lock.
    if (message := sent.filter(id=found.id).first()) is None:
        return
    owner: dict[str, Any] = {"workspace_id": bot.workspace_id, "bot": bot}
    thumb = Reaction.objects.filter(message=message, reader=reader)
    before = thumb.values_list("liked", flat=True).first()
    if liked == before:
        return
    thumb.delete()
    if liked is not None:
        Reaction.objects.create(**owner, message=message, reader=reader, liked=liked)
    total, _ = Activity.objects.get_or_create(day=message.sent_at.astimezone(bot.zone).date(), **owner)
    Activity.objects.filter(id=total.id).update(
        likes=F("likes") + ((liked is True) - (before is True)),
        dislikes=F("dislikes") + ((liked is False) - (before is False)),
    )


def reactions_of(bot: Bot, *, liked: bool) -> QuerySet[Reaction]:
    return Reaction.objects.filter(bot=bot, liked=liked).select_related("message__chat").order_by("-at")


def reactions_by(person: Person) -> QuerySet[Reaction]:
    return Reaction.objects.filter(bot=person.bot_id, message__chat__channel=person.channel, reader=person.external_id)
