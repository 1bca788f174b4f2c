"""Searching what people themselves wrote in all of a bot's live chats, in the same few statements for any number."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import connection
from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Message
from apps.search.dates import Days
from apps.search.models import IndexedMessage
from apps.search.queries import similarities
from apps.search.question import Question
from apps.search.terms import keys_of

MOST_CHATS = 20_000
MOST_COMPARED = 50_000  # Vectors are compared one by one, so only the latest are.

# Plain SQL, because keys are salted with their chat, so each chat has to be joined with keys of its own.
# A score is divided by its place among one person's, so that somebody who writes a lot cannot crowd out the others.
_BY_WORDS = """
WITH wanted AS MATERIALIZED (
    SELECT chat, keys::integer[] FROM unnest(%s::uuid[], %s::text[]) AS one (chat, keys)
), hit AS (
    SELECT message, who, sent_at, 1 / sqrt(count(*) OVER (PARTITION BY term.number)) AS rarity
    FROM wanted
    JOIN ({said}) AS said (message, chat, keys, sent_at, who) ON said.chat = wanted.chat AND said.keys && wanted.keys
    JOIN unnest(wanted.keys) WITH ORDINALITY AS term (key, number) ON term.key = ANY(said.keys)
)
SELECT message, count(*) OVER () FROM hit GROUP BY message, who, sent_at
ORDER BY sum(rarity) / row_number() OVER (PARTITION BY who ORDER BY sum(rarity) DESC, sent_at DESC) DESC, sent_at DESC
LIMIT %s
"""


@dataclass(frozen=True)
class Shortlist:
    message_ids: list[UUID]  # The likeliest first.
    left_out: int  # Further messages that hold one of the terms.
    chats: int  # Searched in full, those with nothing in the period included.
    chats_missed: int
    messages: int  # That were searched.
    by_words_alone: int  # Of those, the ones that were neither chosen nor compared by meaning.


def live_chats(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, channel__in=channel_names(is_test=False, is_imported=False))


def own_words(of: str = "") -> Q:
    """A filter for what people said themselves and a model may read. `of` is the path to the message."""
    is_theirs = Q((f"{of}forwarded", False)) | Q((f"{of}forwards_own_words", True))
    return is_theirs & Q((f"{of}role", Message.Role.USER), (f"{of}kind", Message.Kind.DIALOG), (f"{of}withheld", False))


def search_everyone(
    question: Question, terms: Sequence[str], periods: Sequence[Days], *, most: int, nearest: int
) -> Shortlist:
    """Up to `most` messages, of which up to `nearest` are chosen by meaning. No periods means all time."""
    bot, chats = question.bot, live_chats(question.bot)
    within = _within(bot, periods)
    unindexed = Message.objects.filter(own_words(), within, chat=OuterRef("id"), seq__gt=OuterRef("indexed_seq"))
    missed = set(chats.filter(Exists(unindexed), indexed_seq__lt=F("last_seq")).values_list("id", flat=True))
    said = IndexedMessage.objects.filter(own_words("message__"), within, bot=bot, chat__in=chats)
    active = said.values("chat").annotate(size=Count("*"), latest=Max("sent_at"))
    sizes = list(active.order_by("-latest").values_list("chat", "size"))
    missed.update(chat for chat, _ in sizes[MOST_CHATS:])
    searched = dict(sizes[:MOST_CHATS])

    by_words, holding = _by_words(said, list(searched), terms, most)
    by_meaning, compared = _by_meaning(said, question, nearest)
    turns = dict.fromkeys(itertools.chain(*itertools.zip_longest(by_words, by_meaning)))
    chosen, messages = [one for one in turns if one][:most], sum(searched.values())
    return Shortlist(
        message_ids=chosen,
        left_out=holding - len(set(by_words).intersection(chosen)),
        chats=max(chats.count() - len(missed), 0),
        chats_missed=len(missed),
        messages=messages,
        by_words_alone=max(messages - len(chosen) - compared.exclude(message__in=chosen).count(), 0),
    )


def _within(bot: Bot, periods: Sequence[Days]) -> Q:
    spans = Q(*(Q(sent_at__range=one.span(bot.zone)) for one in periods), _connector=Q.OR)
    return spans & Q(seq__gt=F("chat__undated_seq")) if periods else Q()


def _by_words(
    said: QuerySet[IndexedMessage], chats: list[UUID], terms: Sequence[str], most: int
) -> tuple[list[UUID], int]:
    """The best messages that hold any of the terms, and the number of all that do."""
    if not (chats and terms):
        return [], 0
    columns = said.values_list("message", "chat", "keys", "sent_at", Coalesce("message__person", "chat"))
    sql, params = columns.query.sql_with_params()
    keys = [f"{{{','.join(map(str, keys_of(terms, chat)))}}}" for chat in chats]
    with connection.cursor() as cursor:
        cursor.execute(_BY_WORDS.format(said=sql), [chats, keys, *params, most])
        found = cursor.fetchall()
    return [message for message, _ in found], found[0][1] if found else 0


def _by_meaning(
    said: QuerySet[IndexedMessage], question: Question, most: int
) -> tuple[list[UUID], QuerySet[IndexedMessage]]:
    """The nearest messages, and all the rows that were compared."""
    if question.route is None:
        return [], said.none()
    embedded = said.filter(vector_model=question.route.model, vector_size__gt=0)
    latest = IndexedMessage.objects.filter(id__in=embedded.order_by("-sent_at").values("id")[:MOST_COMPARED])
    near = similarities(latest, question, by="message_id", most=most)
    return list(near), latest if near else said.none()
