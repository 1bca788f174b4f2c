"""Rebuilding every chat's memory from its history, under the saved memory prompt."""

import math
from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet, Sum
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_memory
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.database import fetch
from apps.core.errors import Conflict, Refusal
from apps.core.paging import pages
from apps.core.text import estimate_tokens
from apps.memory.batches import MOST_MESSAGES
from apps.memory.fields import layout_of
from apps.memory.models import Draft, Replay
from apps.memory.replay.schedule import advance

CHATS_AT_ONCE = 2000
SAMPLED_CHATS = 30
SAMPLED_MESSAGES = 400
TOKENS_PER_CALL = 900  # Fixed instructions, the context, the current entries and the answer.
TOKENS_PER_MESSAGE = 8  # Its number, time and speaker.

# Ids are random, so the first chats by id are a fair sample.
_SAMPLE = """
SELECT chat.id, least(chat.answered_seq, %(messages)s), count(message.id), coalesce(sum(octet_length(message.text)), 0)
FROM (SELECT id, answered_seq FROM chats_chat WHERE bot_id = %(bot)s AND answered_seq > 0 ORDER BY id LIMIT %(chats)s)
    AS chat
LEFT JOIN chats_message AS message ON message.chat_id = chat.id
    AND message.seq > chat.answered_seq - %(messages)s AND message.seq <= chat.answered_seq
    AND (message.addressed OR message.operator IS NOT NULL) AND message.kind = 'dialog' AND NOT message.withheld
    AND (message.text <> '' OR message.media ->> 'kind' = 'image')
GROUP BY chat.id, chat.answered_seq, (message.sent_at AT TIME ZONE %(zone)s)::date
"""
# FOR KEY SHARE does not block messages. It only keeps a chat from being deleted before its draft is stored.
_KEEP_CHATS = "SELECT id FROM chats_chat WHERE id = ANY(%(ids)s) FOR KEY SHARE"


@dataclass(frozen=True)
class Estimate:
    chats: int
    messages: int
    calls: int
    tokens: int


@dataclass(frozen=True)
class Tally:
    total: int
    done: int
    failed: int

    @property
    def ended(self) -> int:
        return self.done + self.failed


def estimate_rebuild(bot: Bot) -> Estimate:
    """Estimates a rebuild's cost from a sample of chats, so that it is as fast for a large bot."""
    totals = chats_to_rebuild(bot).aggregate(chats=Count("id"), seqs=Sum("answered_seq", default=0))
    params = {"bot": bot.id, "zone": bot.time_zone, "chats": SAMPLED_CHATS, "messages": SAMPLED_MESSAGES}
    days = fetch(_SAMPLE, params)
    scale = totals["seqs"] / (sum({chat: seqs for chat, seqs, *_rest in days}.values()) or 1)
    messages, size = (sum(day[column] for day in days) for column in (2, 3))
    calls = sum(math.ceil(day[2] / MOST_MESSAGES) for day in days)
    tokens = calls * (TOKENS_PER_CALL + estimate_tokens(bot.memory_prompt)) + messages * TOKENS_PER_MESSAGE + size // 4
    return Estimate(totals["chats"], round(messages * scale), round(calls * scale), int(float(f"{tokens * scale:.2g}")))


def start_rebuild(*, bot: Bot, by: Member) -> Replay:
    require_memory(by.workspace)
    owner = {"workspace": by.workspace}
    try:
        with transaction.atomic():
            rebuilds_of(bot).exclude(status=Replay.Status.RUNNING).delete()
            prompt = {"memory_prompt": bot.memory_prompt, "fields": layout_of(bot).fields}
            replay = Replay.objects.create(**owner, **prompt, bot=bot, member=by, kind=Replay.Kind.REBUILD)
            for chats in pages(chats_to_rebuild(bot).only("created_at"), "created_at", "id", size=CHATS_AT_ONCE):
                kept = fetch(_KEEP_CHATS, {"ids": [chat.id for chat in chats]})
                Draft.objects.bulk_create(Draft(**owner, replay=replay, chat_id=one) for (one,) in kept)
            if not Draft.objects.filter(replay=replay).exists():
                raise Refusal(_("This bot has no chats to rebuild yet."))
            advance(replay)
    except IntegrityError:
        raise Conflict(_("A rebuild of this bot is already running.")) from None
    return replay


def rebuilds_of(bot: Bot) -> QuerySet[Replay]:
    """The bot's rebuilds. Starting one deletes the earlier ones."""
    return Replay.objects.filter(bot=bot, kind=Replay.Kind.REBUILD)


def tally_of(replay: Replay) -> Tally:
    counts = dict(Draft.objects.filter(replay=replay).values_list("status").annotate(count=Count("*")))
    return Tally(sum(counts.values()), counts.get(Draft.Status.DONE, 0), counts.get(Draft.Status.FAILED, 0))


def drafts_with_errors(replay: Replay) -> QuerySet[Draft]:
    """The drafts that failed, or are waiting to retry after a failure."""
    drafts = Draft.objects.filter(replay=replay, status__in=[Draft.Status.FAILED, Draft.Status.RUNNING])
    return drafts.exclude(cause="").select_related("chat")


def chats_to_rebuild(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, answered_seq__gt=0)
