"""Folding the older part of a long dialog into a summary. Messages themselves are never touched."""

from collections.abc import Sequence

from django.db.models import Count, Q, Sum
from django.db.models.functions import Length
from pydantic import BaseModel

from apps.billing.daily_share import charging
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.outages import retry_after_model_error
from apps.bots.problems import report, succeeded
from apps.chats import dialog
from apps.chats.daily_share import share_of
from apps.chats.locking import LockedChat, Outdated, chat_of, committing, raise_epoch
from apps.chats.models import Chat, Message
from apps.core.days import time_in_words
from apps.core.jobs.enqueue import enqueue_within
from apps.core.jobs.leases import Lease
from apps.core.prompts import render_prompt
from apps.core.text import one_line
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import BadAnswer, Misconfigured, Outage, Overflow, Unusable
from apps.memory.apps import SUMMARISE
from apps.memory.models import Summary

DUE_AT_MESSAGES = 50
DUE_AT_TOKENS = 20_000
MOST_MESSAGES = 200
MOST_TOKENS = 40_000
LONGEST_SUMMARY = 12_000

_SCHEMA = object_schema(known=list_schema({"type": "string"}), discussing=list_schema({"type": "string"}))


class Digest(BaseModel):
    known: list[str]
    discussing: list[str]


def summary_of(chat: Chat, thread: str) -> Summary | None:
    start = chat.dialog_start(thread)
    if chat.answered_seq <= start:  # A summary covers only answered messages, so there is none yet.
        return None
    return Summary.objects.filter(chat=chat, thread=thread, through_seq__gt=start).order_by("-through_seq").first()


def summaries_in_use(chat: Chat) -> list[Summary]:
    """The current summary of each of the chat's threads."""
    latest = Summary.objects.filter(chat=chat).order_by("thread", "-through_seq").distinct("thread")
    return [one for one in latest if one.through_seq > chat.dialog_start(one.thread)]


def long_threads(chat: Chat) -> list[str]:
    """The threads that are long enough to need a summary, whether or not they have one."""
    if not chat.has_threads:
        return [""]
    size = Sum(Length("text") + Length("quote") + Length("description"))
    threads = dialog.dialog_of(chat, triggers=True).values("thread").annotate(count=Count("*"), size=size)
    return [one["thread"] for one in threads.filter(Q(count__gte=DUE_AT_MESSAGES) | Q(size__gte=DUE_AT_TOKENS))]


def unsummarised(chat: Chat, thread: str, summary: Summary | None) -> Q:
    return Q(thread=thread) & dialog.positioned_after(summary.through_seq if summary else chat.dialog_start(thread))


def is_due(since_the_last: Sequence[Message]) -> bool:
    return len(since_the_last) >= DUE_AT_MESSAGES or dialog.tokens_in(since_the_last) >= DUE_AT_TOKENS


def redo_from(chat: LockedChat, seq: int, *, thread: str | None = None, delay: float = 0) -> None:
    """After a change to message `seq`, the summaries that may have read it are made again."""
    later = Summary.objects.filter(chat=chat, through_seq__gte=seq)
    if (later if thread is None else later.filter(thread=thread)).delete()[0]:
        raise_epoch(chat)
        enqueue_within(SUMMARISE, chat.id, chat.workspace_id, delay=delay)


def summarise(lease: Lease) -> bool:
    chat = chat_of(lease)
    if chat is None or chat.channel_type.is_temporary:
        return False
    return any(_summarise(chat, thread, lease) for thread in long_threads(chat))


def _summarise(chat: Chat, thread: str, lease: Lease) -> bool:
    previous = summary_of(chat, thread)
    since = dialog.dialog_of(chat, triggers=True).filter(unsummarised(chat, thread, previous))
    messages = dialog.in_order(since.order_by("seq")[:MOST_MESSAGES])
    if not is_due(messages):
        return False
    answered = [message for message in messages if message.position <= chat.answered_seq]
    try:
        with charging(None if chat.is_group else share_of(chat, answered)):  # A group's summary serves everybody.
            summary = _merge(chat, previous, answered, MOST_TOKENS)
        if summary:
            with committing(chat, lease):
                summary.save()
            succeeded(chat.bot, Problem.Area.SUMMARY, chat_id=chat.id)
    except (Outage, Misconfigured) as error:
        retry_after_model_error(error, chat.bot, lease, Problem.Area.SUMMARY, chat_id=chat.id)
    except Unusable as error:  # The next turn finds the summary still due, and tries again.
        report(chat.bot, Problem.Area.SUMMARY, error.cause, error.detail, chat_id=chat.id)
        return False
    except Outdated:
        return True
    return summary is not None


def _merge(chat: Chat, previous: Summary | None, answered: list[Message], tokens: int) -> Summary | None:
    # A summary cannot end on a reply, because a reply is ordered by the message that it answers, not by its own seq.
    ends = [index for index, one in enumerate(answered) if one.role == Message.Role.USER or one.is_fixed_text]
    if not ends:
        return None
    fitting = len(dialog.leading(answered, tokens))
    last = max(end for end in ends if end < fitting or end == ends[0])
    messages = answered[: last + 1]
    try:
        digest = _ask(chat, previous, messages)
    except Overflow:
        if last == ends[0]:
            raise
        return _merge(chat, previous, messages[:-1], dialog.tokens_in(messages) // 2)
    known, discussing = (
        [one_line(line) for line in lines if line.strip()] for lines in (digest.known, digest.discussing)
    )
    if not 0 < sum(map(len, known + discussing)) <= LONGEST_SUMMARY:
        raise BadAnswer("The summary is empty or far too long.")
    end = {"thread": messages[-1].thread, "through_seq": messages[-1].seq, "through_at": chat.time_of(messages[-1])}
    return Summary(workspace_id=chat.workspace_id, chat=chat, known=known, discussing=discussing, **end)


def _ask(chat: Chat, previous: Summary | None, messages: list[Message]) -> Digest:
    lines = [
        f"{time_in_words(local) if (local := chat.time_of(message)) else '(date unknown)'} "
        f"{dialog.speaker_of(chat, message)}: " + dialog.words_of(chat, message, one_line)
        for message in messages
    ]
    return ask_for_json(
        Caller(chat.workspace, chat.bot_id, chat.id, Purpose.SUMMARY),
        instructions=render_prompt("summary", group=chat.is_group, forwards=any(one.forwarded for one in messages)),
        material=render_prompt("summary_material", previous=previous and previous.text("en"), lines=lines),
        schema=_SCHEMA,
        shape=Digest,
    )
