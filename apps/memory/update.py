"""The background job that brings a chat's memory up to date with its messages."""

from dataclasses import replace
from datetime import timedelta

from django.db.models import Q

from apps.billing.daily_share import charging
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.bots.models import Problem
from apps.bots.outages import retry_after_model_error
from apps.bots.problems import report, succeeded
from apps.chats.daily_share import share_of, split_off
from apps.chats.locking import Outdated, chat_of, committing
from apps.chats.models import Chat
from apps.core.jobs.leases import Lease, RetryLater
from apps.llm.errors import Misconfigured, ModelError, Outage, OverShare, Unusable
from apps.memory.backlog import skip_free_plan_backlog
from apps.memory.batches import OVERRIDING, Batch, count_failure, move_past, next_batch
from apps.memory.conditions import watch_of, with_their_words
from apps.memory.extraction import ask_for_changes
from apps.memory.models import Memory, Revision, Skip, Version
from apps.memory.profile import follow_changes, learn, profile_in, speakers_of
from apps.memory.proposals import FARTHEST_DAY
from apps.memory.sheet import Slot
from apps.memory.store import progress_of, read_memory, write_changes


def update_memory(lease: Lease) -> bool:
    chat = chat_of(lease)
    if chat is None or not (allowed := entitlements_of(chat.workspace)).memory:
        return False
    memory = progress_of(chat)
    stops = skip_free_plan_backlog(chat, memory)
    if (batch := next_batch(chat, memory, stops)) is None:
        return False
    try:
        return _apply_within_share(chat, lease, memory, batch, allowed)
    except Outdated:
        return True


def _apply_within_share(chat: Chat, lease: Lease, memory: Memory, batch: Batch, allowed: Entitlements) -> bool:
    """In a group, the messages of a person who is past their share are skipped, so that the others' are still read."""
    try:
        with charging(share_of(chat, batch.messages)):
            return _apply(chat, lease, memory, batch, allowed)
    except OverShare as error:
        first, theirs = split_off(chat, batch.messages, error.share)
        if not theirs:
            return _apply_within_share(chat, lease, memory, replace(batch, messages=first, more=True), allowed)
        with committing(chat, lease):
            for message in first:
                _skip(chat, memory, replace(batch, messages=[message]), error)
            memory.save()
        return True


def _apply(chat: Chat, lease: Lease, memory: Memory, batch: Batch, allowed: Entitlements) -> bool:
    speakers = speakers_of(batch.messages)
    # An edited message is read from scratch, so the traits learned from it are not shown to the model.
    known = [trait for trait in profile_in(chat, speakers) if trait.source_id != batch.messages[0].id]
    past_days = (batch.day - timedelta(days=back) for back in range(FARTHEST_DAY + 1))
    watch = watch_of(chat, batch)
    try:
        reading, changes, proposal = ask_for_changes(
            chat,
            batch,
            read_memory(chat, batch.day),
            edited=_edited_slots(chat, memory, batch),
            with_past_days=lambda: read_memory(chat, batch.day, also=past_days),
            profile=known if speakers else None,
            conditions=watch.conditions if watch else (),
            allowed=allowed,
        )
    except (Outage, Misconfigured) as error:
        if isinstance(error, OverShare) and chat.is_group:
            raise
        retry_after_model_error(error, chat.bot, lease, Problem.Area.MEMORY, chat_id=chat.id)
    except Unusable as error:
        with committing(chat, lease):
            if count_failure(memory, batch):
                _skip(chat, memory, batch, error)
            memory.save()
        raise RetryLater(memory.failures) from None
    with committing(chat, lease) as locked_chat:
        move_past(memory, batch)
        for done in filter(None, (batch.correction, batch.skip)):
            done.delete()
        write_changes(locked_chat, memory, reading, changes, Version.Author.MODEL)
        follow_changes(locked_chat, known, reading, changes, by_hand=False)
        learn(locked_chat, batch.messages, proposal.profile, known, corrected=bool(batch.correction))
        if watch:
            watch.updated(locked_chat, reading, changes, [*with_their_words(proposal.alerts, watch.conditions, batch)])
    # Going on past a skipped message belongs to the update that failed, so the chat's own problem waits for the next.
    past_a_skip = lease.retries and not batch.skip and Skip.objects.filter(chat=chat).exists()
    succeeded(chat.bot, Problem.Area.MEMORY, chat_id=None if past_a_skip else chat.id)
    return batch.more


def _edited_slots(chat: Chat, memory: Memory, batch: Batch) -> dict[Slot, int]:
    """Slots that a member edited or a fill wrote after the batch's messages. Those messages may not change them."""
    first = batch.messages[0].seq
    if memory.edited_seq < first:
        return {}
    within_reach = Q(day=None) | Q(day__range=(batch.day - timedelta(days=FARTHEST_DAY), batch.day))
    revisions = Revision.objects.filter(
        within_reach, version__chat=chat, version__author__in=OVERRIDING, version__seq__gte=first
    )
    return {
        revision.slot: revision.version.seq
        for revision in revisions.select_related("version").defer("source_seqs").order_by("id")
    }


def _skip(chat: Chat, memory: Memory, batch: Batch, error: ModelError) -> None:
    """Records the message as skipped. Its Correction row is kept, so that a retry still knows the old text."""
    values = {"workspace_id": chat.workspace_id, "chat": chat, "cause": error.cause, "retrying": False}
    Skip.objects.update_or_create(message=batch.messages[0], defaults=values)
    report(chat.bot, Problem.Area.MEMORY, error.cause, error.detail, chat_id=chat.id)
    move_past(memory, batch)
