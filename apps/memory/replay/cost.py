"""What reading all of a bot's chats again would cost."""

import math
from collections import Counter
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Sum

from apps.bots.models import Bot
from apps.core.database import fetch
from apps.memory.batches import MOST_MESSAGES
from apps.memory.replay.every_chat import chats_with_history

SAMPLED_CHATS = 30
SAMPLED_MESSAGES = 400
TOKENS_PER_MESSAGE = 60  # Its number, time and speaker, and the end of the reply to it.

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


@dataclass(frozen=True)
class Estimate:
    chats: int
    messages: int
    calls: int
    tokens: int


def estimate_reading(bot: Bot, *, per_call: int, by_day: bool = True) -> Estimate:
    """Scales up from a sample of chats, so that it is as fast for a large bot."""
    totals = chats_with_history(bot).aggregate(chats=Count("id"), seqs=Sum("answered_seq", default=0))
    params = {"bot": bot.id, "zone": bot.time_zone, "chats": SAMPLED_CHATS, "messages": SAMPLED_MESSAGES}
    days = fetch(_SAMPLE, params)
    scale = totals["seqs"] / (sum({chat: seqs for chat, seqs, *_rest in days}.values()) or 1)
    messages, size = (sum(day[column] for day in days) for column in (2, 3))
    runs = Counter[UUID | int]()  # The messages that may share a call.
    for number, (chat, _seqs, count, _size) in enumerate(days):
        runs[number if by_day else chat] += count
    calls = sum(math.ceil(count / MOST_MESSAGES) for count in runs.values())
    tokens = calls * per_call + messages * TOKENS_PER_MESSAGE + size // 4
    return Estimate(totals["chats"], round(messages * scale), round(calls * scale), int(float(f"{tokens * scale:.2g}")))
