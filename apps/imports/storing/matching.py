"""Matches a file's chat to an imported chat, although HTML and the oldest exports have no chat id."""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.core.formatting import without_marks
from apps.imports.apps import IMPORT_CHANNEL
from apps.imports.models import ChatKind, Part
from apps.imports.readers.records import Said
from apps.imports.readers.spool import Source
from apps.imports.readers.telegram_json import OLD_SHIFT
from apps.search.models import IndexedMessage

NO_ID = "chat-"  # Prefixes the id generated for a chat that has none.
MOST_NAMESAKES = 20


def chat_for(part: Part, source: Source, sample: Sequence[Said]) -> Chat:
    """Find or create the imported chat for `source`. `sample` holds some of its messages."""
    bot, key = part.upload.bot, {"external_id": source.id, "account": _account_of(source)}
    is_group = ChatKind.of(source.type) != ChatKind.PRIVATE if source.type else len(source.senders) > 2
    if source.id and (chat := _imported(bot).filter(**key).first()):
        return chat
    if chat := _at_the_same_times(sample, bot, source) or _with_the_same_texts(sample, bot, source):
        if source.id and (key["account"] or chat.external_id != source.id):
            Chat.objects.filter(id=chat.id).update(**key, is_group=is_group)
        return chat
    key["external_id"] = source.id or NO_ID + secrets.token_hex(5)
    values = {"workspace_id": bot.workspace_id, "title": source.name, "is_group": is_group}
    return Chat.objects.get_or_create(bot=bot, channel=IMPORT_CHANNEL, **key, topic="", defaults=values)[0]


def _imported(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, channel=IMPORT_CHANNEL)


def _account_of(source: Source) -> str:
    """The account whose message ids the source uses. Empty for supergroups and channels, whose ids are shared."""
    if source.type.endswith(("supergroup", "channel")) or not source.id:
        return ""
    if source.exporter or ChatKind.of(source.type) != ChatKind.PRIVATE:
        return source.exporter
    # An export of one chat does not name its account. In a private chat, that is whoever is not the other side.
    others = source.senders - {source.id}
    return source.id if source.type == "saved_messages" else min(others) if len(others) == 1 else ""


def _at_the_same_times(sample: Sequence[Said], bot: Bot, source: Source) -> Chat | None:
    """Find a chat that has messages with the same ids and times, whatever its title.

    Each account numbers its messages separately, so ids can coincide. Unless the chats' ids agree, at least half of the
    texts must too; the rest may have been edited.
    """
    said = {(one.id, datetime.fromtimestamp(one.at or 0, UTC)): one.text for one in sample if one.text}
    indexed = IndexedMessage.objects.filter(chat__in=candidates(bot, source), sent_at__in={at for _, at in said})
    agreement = Counter[UUID]()
    for chat_id, number, at, text in indexed.values_list("chat", "message__external_id", "sent_at", "message__text"):
        if (number, at) in said:
            agreement[chat_id] += 1 if _reads_alike(text, said[number, at]) else -1
    # An expired message has no text and no index row, so the first ones of a chat are known by their ids and times.
    expired = Message.objects.filter(chat__in=candidates(bot, source), seq__lte=len(sample), expired=True)
    for chat_id, number, at in expired.filter(sent_at__in={at for _, at in said}).values_list(
        "chat", "external_id", "sent_at"
    ):
        if (number, at) in said:
            agreement[chat_id] += 1
    for chat in Chat.objects.filter(id__in=agreement).order_by("created_at"):
        has_its_id = source.id and not chat.external_id.startswith(NO_ID)
        if (has_its_id or agreement[chat.id] >= 0) and _may_be_of(chat, source):
            return chat
    return None


def _with_the_same_texts(sample: Sequence[Said], bot: Bot, source: Source) -> Chat | None:
    """Find a chat with the same title and texts. Old exports name no zone, so their times may be hours off."""
    said = {one.id: one for one in sample}
    for chat in candidates(bot, source).filter(title=source.name).order_by("created_at")[:MOST_NAMESAKES]:
        stored = Message.objects.filter(chat=chat, external_id__in=said)
        if 2 * sum(_is_same(one, said[one.external_id]) for one in stored) > len(stored) and _may_be_of(chat, source):
            return chat
    return None


def _is_same(message: Message, said: Said) -> bool:
    """Compare texts, or for an expired message times in any zone, so that a new import cannot restore its text."""
    if not message.expired:
        return _reads_alike(message.text, said.text)
    apart = abs(message.sent_at - datetime.fromtimestamp(said.at or 0, UTC))
    return apart <= timedelta(days=1) and not apart % timedelta(minutes=15)


def _reads_alike(one: str, other: str) -> bool:
    """One kind of export may give a message's links, or details after its words, that another leaves out."""
    shorter, longer = sorted((without_marks(text).split() for text in (one, other)), key=len)
    return bool(shorter) and longer[: len(shorter)] == shorter


def candidates(bot: Bot, source: Source) -> QuerySet[Chat]:
    """The imported chats whose id does not rule out that they are this source."""
    ids = [source.id, *(str(int(source.id) + OLD_SHIFT * n) for n in (1, 2) if source.id.isdecimal())]
    return _imported(bot).filter(Q(external_id__in=ids) | Q(external_id__startswith=NO_ID) if source.id else Q())


def _may_be_of(chat: Chat, source: Source) -> bool:
    account = _account_of(source)
    return not (account and chat.account) or _unshifted(chat.account) == _unshifted(account)


def _unshifted(number: str) -> str:
    return str(int(number) % OLD_SHIFT) if number.isdecimal() else number
