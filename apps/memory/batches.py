"""Which messages the next memory update reads."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.chats.dialog import HAS_WORDS, dialog_of, leading
from apps.chats.intake import NO_REPLY
from apps.chats.models import Chat, Message
from apps.memory.models import Correction, Draft, Memory, Skip, Version

MOST_MESSAGES = 20
MOST_TOKENS = 6000
FAILURES_BEFORE_HALVING = 2
FAILURES_BEFORE_SKIPPING = 3

Progress = Memory | Draft

ADDRESSED_OR_OPERATOR = Q(addressed=True) | Q(operator__isnull=False)  # Sent to the bot, or by a member in its place.
# What these wrote already accounts for the messages up to their version's seq, so an update must not apply those to it.
OVERRIDING = (Version.Author.MEMBER, Version.Author.FILL)


@dataclass(frozen=True)
class Batch:
    """New messages of one thread and local day, so that "today" is unambiguous, or one edited or skipped message."""

    messages: list[Message]
    day: date
    more: bool
    correction: Correction | None = None
    skip: Skip | None = None


def readable(chat: Chat) -> QuerySet[Message]:
    """The messages that memory is made from."""
    # An operator's message is due once all before it are answered, so it never overtakes one that is still waiting.
    due = Q(seq__lte=chat.answered_seq) | Q(operator__isnull=False, seq=chat.answered_seq + 1)
    messages = dialog_of(chat).filter(ADDRESSED_OR_OPERATOR, HAS_WORDS, due)
    return messages.none() if chat.channel_type.is_temporary else messages


def next_batch(chat: Chat, memory: Memory, more_stops: Collection[int]) -> Batch | None:
    edits = Version.objects.filter(chat=chat, author__in=OVERRIDING, seq__gt=memory.cursor)
    stops = list(edits.values_list("seq", flat=True)) if memory.edited_seq > memory.cursor else []
    return (_retry_or_correction_batch(chat) if memory.cursor else None) or unread_batch(
        chat, memory, [*stops, *more_stops]
    )


def unread_batch(chat: Chat, progress: Progress, stops: Collection[int], *, by_day: bool = True) -> Batch | None:
    """A batch never spans a seq in `stops`, so that messages from before a member's edit cannot override the edit.

    Without `by_day` it may span days, and its day is that of its last message.
    """
    limit = progress.batch_limit or MOST_MESSAGES
    waiting = list(readable(chat).filter(seq__gt=progress.cursor).order_by("seq")[: MOST_MESSAGES + 1])
    if not waiting:
        return None
    # A backdated message begins a batch, so that it is weighed against what the later ones have written.
    backdated = (one.seq - 1 for before, one in itertools.pairwise(waiting) if _is_backdated(one, before))
    end = min((stop for stop in (*stops, *backdated) if stop >= waiting[0].seq), default=waiting[-1].seq)

    def place(message: Message) -> tuple[str, date | bool]:
        return message.thread, day_of(chat, message) if by_day else chat.time_of(message) is None

    together = itertools.takewhile(lambda one: place(one) == place(waiting[0]) and one.seq <= end, waiting[:limit])
    messages = leading(list(together), MOST_TOKENS)
    return Batch(messages, day_of(chat, messages[-1]), more=len(messages) < len(waiting))


def _is_backdated(message: Message, before: Message) -> bool:
    return message.remark == NO_REPLY and message.sent_at < before.sent_at


def day_of(chat: Chat, message: Message) -> date:
    return message.sent_at.astimezone(chat.zone).date()


def count_failure(progress: Progress, batch: Batch) -> bool:
    """Halves a batch that keeps failing. Returns True when a single message has failed often enough to be skipped."""
    progress.failures += 1
    if len(batch.messages) > 1 and progress.failures >= FAILURES_BEFORE_HALVING:
        progress.batch_limit, progress.failures = len(batch.messages) // 2, 0
    return progress.failures >= FAILURES_BEFORE_SKIPPING


def move_past(progress: Progress, batch: Batch) -> None:
    progress.batch_limit, progress.failures = None, 0
    progress.cursor = max(progress.cursor, batch.messages[-1].seq)


def _retry_or_correction_batch(chat: Chat) -> Batch | None:
    corrections, retries = Correction.objects.filter(chat=chat), Skip.objects.filter(chat=chat, retrying=True)
    if not corrections.values("id").union(retries.values("id"), all=True):  # One query for the usual case.
        return None
    corrections = corrections.filter(message__withheld=False).select_related("message__person")
    retries = retries.filter(message__withheld=False).select_related("message__person")
    if skip := retries.order_by("message__seq").first():
        correction = corrections.filter(message=skip.message).first()
        return Batch([skip.message], day_of(chat, skip.message), more=True, correction=correction, skip=skip)
    if (
        correction := corrections.exclude(Exists(Skip.objects.filter(message=OuterRef("message"))))
        .order_by("id")
        .first()
    ):
        return Batch([correction.message], day_of(chat, correction.message), more=True, correction=correction)
    return None
