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


def want(deck: LockedDeck, ranges: Iterable[tuple[UUID, int, int]]) -> None:
    """Each is a chat, a first seq and a last. No seq gets into two stretches."""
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
        marks = stored[chat_id]
        for start, end in [(0, max(end for _, end in some))] if chat_id in live else sorted(some):
            for after, through in list(_uncovered(start, end, marks)):
                if (mark := next((one for one in marks if _end_of(one) == after), None)) is None:
                    marks.append(
                        mark := ReadCursor(workspace_id=deck.workspace_id, chat_id=chat_id, start=after, cursor=after)
                    )
                mark.wanted_seq, changed[id(mark)] = through, mark
    ReadCursor.objects.bulk_update([mark for mark in changed.values() if mark.id], ["wanted_seq"], batch_size=500)
    ReadCursor.objects.bulk_create([mark for mark in changed.values() if not mark.id], batch_size=500)


def bookmark_in(chat: Chat) -> ReadCursor:
    """Of the first stretch that is not finished, if any is not. It may be unsaved."""
    marks = list(ReadCursor.objects.filter(chat=chat).order_by("start")) or [
        ReadCursor(workspace_id=chat.workspace_id, chat=chat)
    ]
    return next((mark for mark in marks if mark.cursor < mark.wanted_seq), marks[0])


def unread_chats(bot: Bot) -> QuerySet[Chat]:
    leftovers = Reread.objects.filter(chat=OuterRef("id")).exclude(reason=Reread.Reason.SKIPPED)
    asked = Q(Exists(ReadCursor.objects.filter(chat=OuterRef("id"), cursor__lt=F("wanted_seq")))) | Q(Exists(leftovers))
    return _with_own_backlog(bot).filter(asked | Q(backlog__gt=0) if Ability.CARDS in bot.tools else asked)


def seqs_to_pass(bot: Bot) -> int:
    asked = ReadCursor.objects.filter(chat__bot=bot, cursor__lt=F("wanted_seq"))
    count = int(asked.aggregate(seqs=Sum(F("wanted_seq") - F("cursor"), default=0))["seqs"])
    own = _with_own_backlog(bot).filter(backlog__gt=0)
    return count + (int(own.aggregate(seqs=Sum("backlog", default=0))["seqs"]) if Ability.CARDS in bot.tools else 0)


def _with_own_backlog(bot: Bot) -> QuerySet[Any]:
    """`backlog` is what a live chat has beyond its stretch."""
    ends = ReadCursor.objects.filter(chat=OuterRef("id")).values(end=Greatest("cursor", "wanted_seq"))
    beyond = F("last_seq") - Coalesce(Subquery(ends[:1]), 0)
    backlog = Case(
        When(channel__in=channel_names(is_imported=True), then=0), default=beyond, output_field=BigIntegerField()
    )
    return Chat.objects.filter(bot=bot).annotate(backlog=backlog)


def _end_of(mark: ReadCursor) -> int:
    return max(mark.cursor, mark.wanted_seq)


def _uncovered(start: int, end: int, marks: list[ReadCursor]) -> Iterator[tuple[int, int]]:
    for mark in sorted(marks, key=lambda mark: mark.start):
        if start < min(mark.start, end):
            yield start, min(mark.start, end)
        start = max(start, _end_of(mark))
    if start < end:
        yield start, end
