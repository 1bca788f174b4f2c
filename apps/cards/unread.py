"""Which messages are yet to be read into cards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import BigIntegerField, Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce, Greatest

from apps.bots.models import Ability, Bot
from apps.cards.deck import LockedDeck
from apps.cards.models import ReadCursor, Reread
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat


def mark_for_reading(deck: LockedDeck, ranges: Iterable[tuple[UUID, int, int]]) -> None:
    """Mark (chat id, first seq, last seq) ranges to be read, adding or extending read cursors without overlap."""
    wanted = defaultdict[UUID, list[tuple[int, int]]](list)
    for chat_id, first, last in ranges:
        wanted[chat_id].append((first - 1, last))
    stored = defaultdict[UUID, list[ReadCursor]](list)
    for one in ReadCursor.objects.filter(chat__in=wanted):
        stored[one.chat_id].append(one)
    live = set(
        Chat.objects.filter(id__in=wanted)
        .exclude(channel__in=channel_names(is_imported=True))
        .values_list("id", flat=True)
    )
    changed: dict[int, ReadCursor] = {}
    for chat_id, some in wanted.items():
        cursors = stored[chat_id]
        for start, end in [(0, max(end for _, end in some))] if chat_id in live else sorted(some):
            for after, through in list(_uncovered(start, end, cursors)):
                if (cursor := next((one for one in cursors if _end_of(one) == after), None)) is None:
                    cursors.append(
                        cursor := ReadCursor(workspace_id=deck.workspace_id, chat_id=chat_id, start=after, cursor=after)
                    )
                cursor.wanted_seq, changed[id(cursor)] = through, cursor
    ReadCursor.objects.bulk_update([cursor for cursor in changed.values() if cursor.id], ["wanted_seq"], batch_size=500)
    ReadCursor.objects.bulk_create([cursor for cursor in changed.values() if not cursor.id], batch_size=500)


def read_cursor_of(chat: Chat) -> ReadCursor:
    """The chat's first unfinished read cursor, or else its first. The cursor may be unsaved."""
    cursors = list(ReadCursor.objects.filter(chat=chat).order_by("start")) or [
        ReadCursor(workspace_id=chat.workspace_id, chat=chat)
    ]
    return next((cursor for cursor in cursors if cursor.cursor < cursor.wanted_seq), cursors[0])


def unread_chats(bot: Bot) -> QuerySet[Chat]:
    rereads = Reread.objects.filter(chat=OuterRef("id")).exclude(reason=Reread.Reason.SKIPPED)
    asked = Q(Exists(ReadCursor.objects.filter(chat=OuterRef("id"), cursor__lt=F("wanted_seq")))) | Q(Exists(rereads))
    return _with_own_backlog(bot).filter(asked | Q(backlog__gt=0) if Ability.CARDS in bot.tools else asked)


def seqs_to_pass(bot: Bot) -> int:
    asked = ReadCursor.objects.filter(chat__bot=bot, cursor__lt=F("wanted_seq"))
    count = int(asked.aggregate(seqs=Sum(F("wanted_seq") - F("cursor"), default=0))["seqs"])
    own = _with_own_backlog(bot).filter(backlog__gt=0)
    return count + (int(own.aggregate(seqs=Sum("backlog", default=0))["seqs"]) if Ability.CARDS in bot.tools else 0)


def _with_own_backlog(bot: Bot) -> QuerySet[Any]:
    """The bot's chats, annotated with `backlog`: how many seqs a live chat has beyond its read cursor's range."""
    ends = ReadCursor.objects.filter(chat=OuterRef("id")).values(end=Greatest("cursor", "wanted_seq"))
    beyond = F("last_seq") - Coalesce(Subquery(ends[:1]), 0)
    backlog = Case(
        When(channel__in=channel_names(is_imported=True), then=0), default=beyond, output_field=BigIntegerField()
    )
    return Chat.objects.filter(bot=bot, channel__in=channel_names(is_temporary=False)).annotate(backlog=backlog)


def _end_of(cursor: ReadCursor) -> int:
    return max(cursor.cursor, cursor.wanted_seq)


def _uncovered(start: int, end: int, cursors: list[ReadCursor]) -> Iterator[tuple[int, int]]:
    for cursor in sorted(cursors, key=lambda cursor: cursor.start):
        if start < min(cursor.start, end):
            yield start, min(cursor.start, end)
        start = max(start, _end_of(cursor))
    if start < end:
        yield start, end
