"""A place is a conversation as its users know it. A forum's topics and a group's imported history are one place.

A channel's direct messages share one numbering of messages, so their tombstones have one place too.
"""

from django.db.models import Q, QuerySet

from apps.chats.channel_types import channel_names, registered
from apps.chats.intake import Address
from apps.chats.models import Chat
from apps.privacy.people import is_telegram_id

_SUPERGROUPS = 10**12  # The Bot API writes a supergroup's id with this added, and an export does not.


def place_of(chat: Chat | Address) -> str:
    return f"group {number}" if (number := _group_number(chat)) else f"{chat.channel} {chat.external_id}"


def topics_of(chat: Chat) -> QuerySet[Chat]:
    """The chat itself and, in a forum, its other topics."""
    return Chat.objects.filter(
        bot=chat.bot_id, channel=chat.channel, external_id=chat.external_id, account=chat.account
    )


def rest_of_the_place(chat: Chat, *, imported: bool) -> QuerySet[Chat]:
    found = Q(id__in=topics_of(chat).values("id"))
    if imported and (number := _group_number(chat)):
        found |= Q(channel__in=channel_names(is_imported=True), is_group=True, external_id=number)
    if chat.direct_messages_id:  # An earlier release kept all subscribers in one group.
        found |= Q(channel=chat.channel, is_group=True, external_id=chat.direct_messages_id)
    return Chat.objects.filter(found, bot=chat.bot_id).exclude(id=chat.id).select_related("bot", "workspace")


def _group_number(chat: Chat | Address) -> str:
    is_direct = chat.account and not registered[chat.channel].is_imported
    if not (is_direct or (chat.is_group and is_telegram_id(chat.channel, chat.external_id))):
        return ""
    number = int(chat.account if is_direct else chat.external_id)
    return str(-number - _SUPERGROUPS if number < -_SUPERGROUPS else abs(number))
