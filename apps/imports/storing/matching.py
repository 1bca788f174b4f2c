"""Finding the imported chat that a file's chat is, though HTML and the oldest exports give it no id."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from django.db.models import Exists, OuterRef, QuerySet

from apps.bots.models import Bot
from apps.chats.models import ChannelName, Chat, Message
from apps.imports.models import ChatKind, Part
from apps.imports.readers.records import Said
from apps.imports.readers.spool import Source
from apps.imports.readers.telegram_json import OLD_SHIFT
from apps.search.models import IndexedMessage

NO_ID = "chat-"  # Begins the id that such a chat is given.
MOST_NAMESAKES = 20

_NO_NAMES = ("", "deleted account", "удалённый аккаунт", "удаленный аккаунт", "exported data")


def chat_for(part: Part, source: Source, sample: Sequence[Said] = ()) -> Chat:
    """`sample` holds some of its messages."""
    bot, key = part.upload.bot, {"external_id": source.id, "account": _account_of(source)}
    is_group = ChatKind.of(source.type) != ChatKind.PRIVATE if source.type else len(source.senders) > 2
    if source.id and (chat := _imported(bot).filter(**key).first()):
        return chat
    if chat := _holding(sample, bot, source) or _continued(part, source, sample):
        if source.id and (key["account"] or chat.external_id != source.id):
            Chat.objects.filter(id=chat.id).update(**key, is_group=is_group)
        return chat
    key["external_id"] = source.id or NO_ID + secrets.token_hex(5)
    values = {"workspace_id": bot.workspace_id, "title": source.name, "is_group": is_group}
    return Chat.objects.get_or_create(bot=bot, channel=ChannelName.IMPORT, **key, topic="", defaults=values)[0]


def _imported(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, channel=ChannelName.IMPORT)


def _account_of(source: Source) -> str:
    """Whose numbering its messages have. A supergroup or a channel numbers them alike for everyone."""
    if source.type.endswith(("supergroup", "channel")) or not source.id:
        return ""
    if source.exporter or ChatKind.of(source.type) != ChatKind.PRIVATE:
        return source.exporter
    # An export of one chat does not name its account. In a private chat, that is whoever is not the other side.
    others = source.senders - {source.id}
    return source.id if source.type == "saved_messages" else min(others) if len(others) == 1 else ""


def _holding(sample: Sequence[Said], bot: Bot, source: Source) -> Chat | None:
    """One that has a message with the same id and time, under whichever title."""
    said = {(one.id, datetime.fromtimestamp(one.at or 0, UTC)) for one in sample if one.text}
    chats = {chat.id: chat for chat in _candidates(bot, source)} if said else {}
    indexed = IndexedMessage.objects.filter(chat__in=chats, sent_at__in={at for _, at in said})
    found = indexed.values_list("chat", "message__external_id", "sent_at") if chats else []
    return next((chats[chat_id] for chat_id, *pair in found if tuple(pair) in said), None)


def _continued(part: Part, source: Source, sample: Sequence[Said]) -> Chat | None:
    """One of its title that has its messages, though at other times; or the only one, if that is of other days."""
    if source.name.casefold() in _NO_NAMES or not sample:
        return None
    namesakes = _candidates(part.upload.bot, source, title=source.name)[:MOST_NAMESAKES]
    texts = {one.id: one.text for one in sample}
    for chat in namesakes:
        stored = dict(Message.objects.filter(chat=chat, external_id__in=texts).values_list("external_id", "text"))
        if stored and 2 * sum(texts[number] == text for number, text in stored.items()) > len(stored):
            return chat
        if len(namesakes) == 1 and not stored:
            meanwhile = Message.objects.filter(chat=OuterRef("id"), sent_at__range=(part.first_at, part.last_at))
            in_this_file = Part.objects.filter(upload=part.upload, chat=OuterRef("id"))
            return Chat.objects.filter(~Exists(meanwhile), ~Exists(in_this_file), id=chat.id).first()
    return None


def _candidates(bot: Bot, source: Source, **where: str) -> list[Chat]:
    """Those that no id tells apart from it."""
    chats, account = _imported(bot).filter(**where).order_by("created_at"), _account_of(source)
    if source.id:
        ids = [source.id, *(str(int(source.id) + OLD_SHIFT * n) for n in (1, 2) if source.id.isdecimal())]
        chats = chats.filter(external_id__in=ids) | chats.filter(external_id__startswith=NO_ID)
    return [chat for chat in chats if not (account and chat.account) or _unshifted(chat.account) == _unshifted(account)]


def _unshifted(number: str) -> str:
    return str(int(number) % OLD_SHIFT) if number.isdecimal() else number
