"""The old messages that retention must not blank yet, because memory or the summary has still to read them."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.models import Purpose
from apps.chats.dialog import dialog_of
from apps.chats.models import Chat, Message
from apps.core.jobs.enqueue import enqueue_unless_backing_off, is_pending
from apps.core.models import Job
from apps.llm.routes import is_low_on_tokens, route_for
from apps.memory import summaries
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY
from apps.memory.batches import readable
from apps.memory.models import Correction, Draft, Replay, Skip
from apps.memory.store import progress_of
from apps.privacy.retention.holds import quoted_by

MAX_AWAITED_JOBS = 20


def needed_by_memory(chat: Chat, old: QuerySet[Message]) -> Iterator[Q]:
    if _is_being_replayed(chat):
        yield Q(chat=chat)
    elif not chat.is_import:
        allowed = entitlements_of(chat.workspace)
        yield from _for_the_summary(chat, old, allowed)
        yield from _for_memory(chat, old, allowed) if allowed.memory else ()


def _is_being_replayed(chat: Chat) -> bool:
    unfinished = Draft.objects.filter(chat=chat, status__in=[Draft.Status.WAITING, Draft.Status.RUNNING])
    return unfinished.filter(replay__status=Replay.Status.RUNNING).exists()


def _for_memory(chat: Chat, old: QuerySet[Message], allowed: Entitlements) -> Iterator[Q]:
    """Holds what the memory and profile job has not read. Skipped messages are held only if a member retries them."""
    unread = readable(chat).filter(seq__gt=progress_of(chat).cursor)
    skips = Skip.objects.filter(chat=chat)
    corrections = Correction.objects.filter(chat=chat).exclude(message__in=skips.values("message"))
    again = Q(id__in=corrections.values("message")) | Q(id__in=skips.filter(retrying=True).values("message"))
    hold = (Q(id__in=unread.values("id")) | again) & Q(withheld=False)
    if old.filter(hold).exists():
        _enqueue_awaited_job(UPDATE_MEMORY, chat, Purpose.MEMORY, allowed)
    yield hold
    yield quoted_by(unread)


def _for_the_summary(chat: Chat, old: QuerySet[Message], allowed: Entitlements) -> Iterator[Q]:
    """Holds unsummarised messages only if a summary is due. Short chats and dormant histories never get one."""
    for thread in () if chat.dormant else summaries.long_threads(chat):
        unsummarised = summaries.unsummarised(chat, thread, summaries.summary_of(chat, thread))
        if not old.filter(unsummarised).exists():
            continue
        answered = dialog_of(chat, triggers=True).filter(unsummarised, seq__lte=chat.answered_seq).order_by("seq")
        if is_pending(SUMMARISE, chat.id):
            yield unsummarised
        elif summaries.is_due(list(answered[: summaries.DUE_AT_MESSAGES])):
            _enqueue_awaited_job(SUMMARISE, chat, Purpose.SUMMARY, allowed)
            yield unsummarised


def _enqueue_awaited_job(kind: str, chat: Chat, purpose: Purpose, allowed: Entitlements) -> None:
    """Enqueues a job that usually follows a turn. Otherwise a silent chat's messages would expire unread.

    For the same reason, a parked job is retried after a pause.
    """
    jobs = Job.objects.filter(workspace_id=chat.workspace_id, kind=kind, parked=False)
    if is_pending(kind, chat.id) or jobs.count() >= MAX_AWAITED_JOBS:
        return
    if not is_low_on_tokens(route_for(chat.workspace_id, purpose), allowed):
        enqueue_unless_backing_off(kind, chat.id, chat.workspace_id)
