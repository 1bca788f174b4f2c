"""A bot's daily totals. They are added up in the background, so that they slow down neither turns nor charts."""

import math
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Activity, Chat, Presence
from apps.core.counters import REPLY_SECONDS
from apps.core.database import fetch
from apps.core.jobs.isolation import isolated

CHATS_AT_ONCE = 50
ROUNDS_PER_BOT = 100
MOST_DAYS = 366
PRESENCE_LIFE = timedelta(days=3)  # Telegram gives up on a message after a day.

# One statement, so that a chat's cursor and the totals move together.
_COUNT = """
WITH due AS (
    SELECT id, channel, counted_seq, last_seq FROM chats_chat
    WHERE bot_id = %(bot)s AND counted_seq < last_seq LIMIT %(chats)s FOR NO KEY UPDATE SKIP LOCKED
), moved AS (
    UPDATE chats_chat AS chat SET counted_seq = due.last_seq FROM due WHERE chat.id = due.id RETURNING 1
), new AS (
    SELECT (message.sent_at AT TIME ZONE %(zone)s)::date AS day,
           CASE WHEN message.addressed AND message.scheduled IS NULL
                THEN coalesce(message.person_id, due.id) END AS who,
           (SELECT ln(greatest(extract(epoch FROM message.sent_at - question.sent_at)::float, 0.01))
            FROM chats_message AS question
            WHERE question.chat_id = due.id AND question.seq = message.answers_seq AND message.kind = 'dialog'
              AND message.scheduled IS NULL
           ) AS log_seconds,
           message.operator IS NULL AND message.sent_at > now() - interval '1 hour' AS timed
    FROM due JOIN chats_message AS message
        ON message.chat_id = due.id AND message.seq > due.counted_seq AND message.seq <= due.last_seq
    WHERE due.channel <> ALL(%(tests)s)
), arrived AS (
    INSERT INTO chats_presence (workspace_id, bot_id, day, who)
    SELECT DISTINCT %(workspace)s, %(bot)s, day, who FROM new WHERE who IS NOT NULL
    ON CONFLICT DO NOTHING RETURNING day
), added AS (
    INSERT INTO chats_activity AS total (workspace_id, bot_id, day, messages, people, replies, log_seconds)
    SELECT %(workspace)s, %(bot)s, day, count(who), (SELECT count(*) FROM arrived WHERE arrived.day = new.day),
           count(log_seconds), coalesce(sum(log_seconds), 0)
    FROM new GROUP BY day ORDER BY day
    ON CONFLICT (bot_id, day) DO UPDATE
    SET messages = total.messages + excluded.messages, people = total.people + excluded.people,
        replies = total.replies + excluded.replies, log_seconds = total.log_seconds + excluded.log_seconds
)
SELECT count(*), ARRAY(SELECT exp(log_seconds) FROM new WHERE timed AND log_seconds IS NOT NULL) FROM moved
"""


def activity_of(bot: Bot, days: int) -> list[Activity]:
    """The last `days` local days, oldest first, with a blank for each day on which nothing happened."""
    count_some(bot)
    today = timezone.localdate(timezone=bot.zone)
    wanted = [today - timedelta(days=back) for back in reversed(range(days))]
    stored = {total.day: total for total in Activity.objects.filter(bot=bot, day__range=(wanted[0], today))}
    blank = dict.fromkeys(("messages", "people", "replies", "log_seconds", "likes", "dislikes"), 0)
    return [stored.get(day) or Activity(day=day, **blank) for day in wanted]


def typical_seconds(totals: Collection[Activity]) -> float | None:
    """The geometric mean of reply times, so that one reply delayed by an outage or a takeover does not skew it."""
    replies = sum(total.replies for total in totals)
    return math.exp(sum(total.log_seconds for total in totals) / replies) if replies else None


def count_some(bot: Bot) -> bool:
    """Counts a batch of chats and returns whether more may remain. Skips a bot being counted, to avoid a deadlock."""
    params = {"workspace": bot.workspace_id, "bot": bot.id, "zone": bot.time_zone, "chats": CHATS_AT_ONCE}
    params["tests"] = channel_names(is_test=True)
    with transaction.atomic():
        [(ours,)] = fetch("SELECT pg_try_advisory_xact_lock(%(key)s)", {"key": bot.id.int >> 65})
        [(chats, reply_times)] = fetch(_COUNT, params) if ours else [(0, [])]
    for seconds in reply_times:
        REPLY_SECONDS.add(seconds)
    return bool(chats == CHATS_AT_ONCE)


def count_everywhere() -> None:
    for bot in Bot.objects.filter(id__in=Chat.objects.filter(counted_seq__lt=F("last_seq")).values("bot")):
        with isolated(bot.id):
            for _ in range(ROUNDS_PER_BOT):
                if not count_some(bot):
                    break


def prune_presence() -> None:
    """Deletes old Presence rows, except for bots whose counting is behind and may still need them."""
    behind = Chat.objects.filter(counted_seq__lt=F("last_seq"), last_message_at__lt=timezone.now() - timedelta(hours=1))
    old = Presence.objects.filter(day__lt=timezone.localdate() - PRESENCE_LIFE)
    old.exclude(bot__in=behind.values("bot")).delete()
