"""Which old messages must not be blanked yet, because an enabled feature has still to read them."""

from collections.abc import Iterator

from django.db.models import F, Q, QuerySet

from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.models import Purpose
from apps.bots.models import Ability, Bot
from apps.cards.models import ReadCursor, Reread
from apps.chats.dialog import dialog_of, positioned_after
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.jobs.enqueue import enqueue_unless_backing_off, is_pending
from apps.core.models import Job
from apps.core.progress import UNFINISHED
from apps.imports.apps import SYNC
from apps.imports.models import Import, Part
from apps.knowledge.models import Document
from apps.llm.routes import is_low_on_tokens, route_for
from apps.memory import summaries
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY
from apps.memory.batches import readable
from apps.memory.models import Correction, Draft, Replay, Skip
from apps.memory.store import progress_of

MAX_AWAITED_JOBS = 20


def free_to_expire(chat: LockedChat, old: QuerySet[Message]) -> QuerySet[Message]:
    """The `old` messages that nothing needs. Indexing, embedding and tagging hold none: their rows are deleted too."""
    if parts_being_stored(chat.bot).filter(chat=chat).exists() or _is_being_replayed(chat):
        return old.none()
    allowed = entitlements_of(chat.workspace)
    holds = list(_for_cards(chat)) if allowed.memory else []
    if not chat.is_import:
        holds += [*_for_the_turn(chat), *_for_the_summary(chat, old, allowed)]
        holds += _for_memory(chat, old, allowed) if allowed.memory else ()
    for hold in holds:
        old = old.exclude(hold)
    return old


def parts_being_stored(bot: Bot) -> QuerySet[Part]:
    """The parts of unfinished imports and syncs. Their messages are queued for cards only when that work ends."""
    unfinished = Q(upload__status__in=UNFINISHED)
    if Job.objects.filter(kind=SYNC, subject=bot.id).exists():
        unfinished |= Q(upload__kind=Import.Kind.SYNC)
    return Part.objects.filter(unfinished, upload__bot=bot, upload__deleted=False)


def _is_being_replayed(chat: Chat) -> bool:
    unfinished = Draft.objects.filter(chat=chat, status__in=[Draft.Status.WAITING, Draft.Status.RUNNING])
    return unfinished.filter(replay__status=Replay.Status.RUNNING).exists()


def _for_the_turn(chat: Chat) -> Iterator[Q]:
    unanswered = Q(seq__gt=chat.answered_seq, addressed=True)
    yield unanswered | Q(delivery=Message.Delivery.PENDING)
    yield from _quoted_by(Message.objects.filter(unanswered, chat=chat))
    being_read = Document.objects.filter(chat=chat, status__in=UNFINISHED, source__isnull=False)
    yield Q(id__in=being_read.values("source"))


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
    yield from _quoted_by(unread)


def _for_the_summary(chat: Chat, old: QuerySet[Message], allowed: Entitlements) -> Iterator[Q]:
    """Holds unsummarised messages only if a summary is due. Short chats and dormant histories never get one."""
    summary = summaries.summary_of(chat)
    unsummarised = positioned_after(summary.through_seq if summary else chat.dialog_seq)
    if chat.dormant or not old.filter(unsummarised).exists():
        return
    answered = dialog_of(chat, triggers=True).filter(unsummarised, seq__lte=chat.answered_seq).order_by("seq")
    if is_pending(SUMMARISE, chat.id):
        yield unsummarised
    elif summaries.is_due(list(answered[: summaries.DUE_AT_MESSAGES])):
        _enqueue_awaited_job(SUMMARISE, chat, Purpose.SUMMARY, allowed)
        yield unsummarised


def _for_cards(chat: Chat) -> Iterator[Q]:
    read_cursors = ReadCursor.objects.filter(chat=chat)
    for read_cursor in read_cursors.filter(cursor__lt=F("wanted_seq")):
        yield Q(seq__range=(read_cursor.cursor + 1, read_cursor.wanted_seq))
    if Ability.CARDS in chat.bot.tools and not chat.is_import:
        yield Q(seq__gt=read_cursors.values_list("cursor", flat=True).first() or 0)
    yield Q(id__in=Reread.objects.filter(chat=chat).exclude(reason=Reread.Reason.SKIPPED).values("message"))


def _quoted_by(messages: QuerySet[Message]) -> Iterator[Q]:
    """Holds the messages that these quote: blanking one clears its quotes, and "yes, this one" needs its quote."""
    if ids := list(messages.exclude(quote_of="").values_list("quote_of", flat=True).distinct()):
        yield Q(external_id__in=ids) | Q(part_ids__overlap=ids)


def _enqueue_awaited_job(kind: str, chat: Chat, purpose: Purpose, allowed: Entitlements) -> None:
    """Enqueues a job that usually follows a turn. Otherwise a silent chat's messages would be held forever.

    A parked job would hold them forever too, so it is retried after a pause.
    """
    jobs = Job.objects.filter(workspace_id=chat.workspace_id, kind=kind, parked=False)
    if is_pending(kind, chat.id) or jobs.count() >= MAX_AWAITED_JOBS:
        return
    if not is_low_on_tokens(route_for(chat.workspace_id, purpose), allowed):
        enqueue_unless_backing_off(kind, chat.id, chat.workspace_id)
