"""Searching one chat's whole history, for replies, the web admin and the API alike."""

import functools
import operator
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from apps.chats.models import Chat, Message, Person
from apps.search import ranking
from apps.search.cues import TALK
from apps.search.dates import Days, dates_in
from apps.search.indexing import catch_up
from apps.search.models import IndexedMessage
from apps.search.queries import WordMatches, similarities, word_matches
from apps.search.question import Question
from apps.search.terms import terms_of

CANDIDATES = 200
MOST_OF_THE_DAYS = 2000
DATE_BONUS = 0.5  # Against 1 for the best match by words.
WHOLE_DAY_BONUS = 2.0
SPEAKER_FACTOR = 1.3
FIRST_DAY, LAST_DAY = date(1970, 1, 2), date(9998, 12, 31)
ANY_SEQ = 2**62


@dataclass(frozen=True)
class Filters:
    since: date | None = None
    until: date | None = None
    role: str = ""
    user_id: str = ""
    metadata: tuple[dict[str, Any], ...] = ()  # A message must contain one of these.
    topic: str = ""
    sentiment: str = ""

    def rows_of(self, chat: Chat) -> QuerySet[IndexedMessage]:
        wanted = {
            "message__role": self.role,
            "message__person__external_id": self.user_id,
            "topic": self.topic.casefold(),
            "sentiment": self.sentiment,
        }
        rows = _everything(chat.id).filter(**{name: value for name, value in wanted.items() if value})
        if self.since or self.until:
            rows = rows.filter(_within(chat, [Days(self.since or FIRST_DAY, self.until or LAST_DAY)]))
        return rows.filter(_any_of([Q(message__metadata__contains=one) for one in self.metadata]))


@dataclass(frozen=True)
class Findings:
    """What the index says of a question. Messages are named by their seqs."""

    words: WordMatches
    near: dict[int, float]  # Similarity to the question, by seq.
    dated: set[int]  # The messages sent on the days that the question names.
    has_subject: bool  # False for "what did we talk about yesterday?"
    before: int

    @property
    def about_whole_days(self) -> bool:
        return bool(self.dated) and not self.has_subject

    @functools.cached_property
    def undated_scores(self) -> dict[int, float]:
        around = ranking.with_neighbours
        scores = ranking.fused(self.words.scores(around), ranking.by_meaning(self.near, around))
        return {seq: score for seq, score in scores.items() if seq < self.before}

    @functools.cached_property
    def scores(self) -> dict[int, float]:
        bonus = WHOLE_DAY_BONUS if self.about_whole_days else DATE_BONUS
        return self.undated_scores | {seq: self.undated_scores.get(seq, 0) + bonus for seq in self.dated}


def search_messages(
    chat: Chat, question: Question, filters: Filters, limit: int, *, before: int = ANY_SEQ
) -> list[Message]:
    """Returns the matching messages, best first, or the latest messages if the question has no text."""
    catch_up(chat)
    if not question.text:
        latest = filters.rows_of(chat).order_by("-sent_at", "-seq").values_list("seq", flat=True)[:limit]
        return messages_at(chat, list(latest))
    scores = look_up(chat, question, filters, before).scores
    if filters != Filters():
        passing = filters.rows_of(chat).filter(seq__in=scores).values_list("seq", flat=True)
        scores = {seq: scores[seq] for seq in passing}
    return _best(chat, question, scores, limit)


def look_up(chat: Chat, question: Question, filters: Filters, before: int) -> Findings:
    """The matches by words reach past the filters and `before`, since a message lends its words to its neighbours."""
    days, rest = dates_in(question.text, timezone.localdate(timezone=chat.zone))
    dated: set[int] = set()
    if days:
        on_the_days = filters.rows_of(chat).filter(_within(chat, days), seq__lt=before).order_by("-sent_at")
        dated.update(on_the_days.values_list("seq", flat=True)[:MOST_OF_THE_DAYS])
    # The date's words are searched for too, because "we fly on 3 March" was said on another day.
    wanted = None if filters == Filters() else filters.rows_of(chat)
    words = word_matches(_everything(chat.id), question.terms, chat.id, by="seq", favoured=dated, wanted=wanted)
    has_subject = not TALK.issuperset(terms_of(rest))
    if dated and not has_subject:
        return Findings(words, {}, dated, has_subject, before)
    older = filters.rows_of(chat).filter(seq__lt=before)
    return Findings(words, similarities(older, question, by="seq"), dated, has_subject, before)


def is_still_indexing(chat: Chat, before: int = ANY_SEQ) -> bool:
    """After a search: whether it missed messages that are waiting to be indexed."""
    return chat.indexed_seq < min(chat.last_seq, before - 1)


def named_among(chat: Chat, question: Question, speakers: Collection[UUID | None]) -> set[UUID]:
    """Names are matched here rather than indexed, since they change, and are erased with their person."""
    people = Person.objects.filter(id__in={*speakers}) if chat.has_many_speakers else ()
    return {person.id for person in people if {*terms_of(f"{person.name} {person.username}")} & {*question.terms}}


def messages_at(chat: Chat, seqs: list[int]) -> list[Message]:
    """The messages with these seqs in the order given, except withheld and unindexed ones."""
    messages = _readable(chat.id, seqs).select_related("person")
    tagged = messages.annotate(topic=F("indexed__topic"), sentiment=F("indexed__sentiment"))
    return sorted(tagged, key=lambda message: seqs.index(message.seq))


def topics_of(chat: Chat) -> QuerySet[IndexedMessage, str]:
    topics = _everything(chat.id).exclude(topic="").values_list("topic", flat=True)
    return topics.annotate(uses=Count("*")).order_by("-uses", "topic")


def _best(chat: Chat, question: Question, scores: dict[int, float], limit: int) -> list[Message]:
    candidates = ranking.best_first(scores)[:CANDIDATES]
    speakers = dict(_readable(chat.id, candidates).values_list("seq", "person"))
    named = named_among(chat, question, speakers.values())
    final = {
        seq: scores[seq] * (SPEAKER_FACTOR if speakers[seq] in named else 1) for seq in candidates if seq in speakers
    }
    return messages_at(chat, ranking.best_first(final)[:limit])


def _everything(chat_id: UUID) -> QuerySet[IndexedMessage]:
    return IndexedMessage.objects.filter(chat=chat_id)


def _readable(chat_id: UUID, seqs: list[int]) -> QuerySet[Message]:
    return Message.objects.filter(chat=chat_id, seq__in=seqs, withheld=False, indexed__isnull=False)


def _within(chat: Chat, days: Collection[Days]) -> Q:
    spans = {Days(*(min(max(day, FIRST_DAY), LAST_DAY) for day in (one.first, one.last))) for one in days}
    return _any_of([Q(sent_at__range=one.span(chat.zone)) for one in spans])


def _any_of(conditions: list[Q]) -> Q:
    return functools.reduce(operator.or_, conditions, Q())
