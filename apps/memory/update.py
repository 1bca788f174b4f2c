"""The background job that brings a chat's memory up to date with its messages."""

from apps.billing.entitlements import entitlements_of
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.problems import report
from apps.chats.locking import Outdated, chat_of, committing
from apps.chats.models import Chat
from apps.core.jobs.leases import Lease, RetryLater
from apps.llm.client import Caller, ask_for_json
from apps.llm.errors import Misconfigured, Outage, Unusable
from apps.memory.batches import Batch, next_batch
from apps.memory.briefing import brief
from apps.memory.compaction import within_cap
from apps.memory.models import Memory, Revision, Skip, Version
from apps.memory.outages import wait_out
from apps.memory.proposals import Proposal, Said, Situation, accept
from apps.memory.sheet import Changes, Slot
from apps.memory.store import Reading, progress_of, read_memory, write_changes

FAILURES_BEFORE_HALVING = 2
FAILURES_BEFORE_SKIPPING = 3


def update_memory(lease: Lease) -> bool:
    chat = chat_of(lease)
    if chat is None or not entitlements_of(chat.workspace).memory:
        return False
    memory = progress_of(chat)
    if (batch := next_batch(chat, memory)) is None:
        return False
    try:
        return _apply(chat, lease, memory, batch)
    except Outdated:
        return True


def _apply(chat: Chat, lease: Lease, memory: Memory, batch: Batch) -> bool:
    reading = read_memory(chat, batch.day)
    try:
        reading, changes = _ask(chat, memory, batch, reading)
    except (Outage, Misconfigured) as error:
        wait_out(error, chat, lease, Problem.Area.MEMORY)
    except Unusable as error:
        with committing(chat, lease):
            _count_failure(chat, memory, batch, error)
        raise RetryLater(memory.failures) from None
    with committing(chat, lease):
        _pass(memory, batch)
        write_changes(chat, memory, reading, changes, Version.Author.MODEL)
    return batch.more


def _ask(chat: Chat, memory: Memory, batch: Batch, reading: Reading) -> tuple[Reading, Changes]:
    speakers = [message.person for message in batch.messages if chat.is_group and message.person]
    reading = reading.knowing(speakers)
    briefing = brief(chat, batch, reading)
    caller = Caller(chat.workspace_id, chat.bot_id, chat.id, Purpose.MEMORY)
    proposal = ask_for_json(
        caller, instructions=briefing.instructions, material=briefing.material, schema=briefing.schema, shape=Proposal
    )
    if any(item.days_ago for item in (*proposal.set, *proposal.remove)):
        reading = read_memory(chat, batch.day, every_day=True).knowing(speakers)
    said = [Said(message.seq, message.text, bool(batch.correction)) for message in batch.messages]
    unseen = frozenset(reading.sheet) - briefing.shown
    situation = Situation(batch.day, reading.layout, reading.sheet, said, unseen, _edited_slots(chat, memory))
    return reading, within_cap(caller, reading.sheet, accept(proposal, situation), reading.layout, batch.day)


def _edited_slots(chat: Chat, memory: Memory) -> dict[Slot, int]:
    """Slots that a member edited while older messages were still waiting. Those messages may not undo the edit."""
    if memory.edited_seq <= memory.cursor:
        return {}
    revisions = Revision.objects.filter(
        version__chat=chat, version__author=Version.Author.MEMBER, version__seq__gt=memory.cursor
    )
    return {revision.slot: revision.version.seq for revision in revisions.select_related("version").order_by("id")}


def _count_failure(chat: Chat, memory: Memory, batch: Batch, error: Unusable) -> None:
    memory.failures += 1
    if len(batch.messages) > 1 and memory.failures >= FAILURES_BEFORE_HALVING:
        memory.batch_limit, memory.failures = len(batch.messages) // 2, 0
    elif memory.failures >= FAILURES_BEFORE_SKIPPING:
        values = {"workspace_id": chat.workspace_id, "chat": chat, "cause": error.cause}
        Skip.objects.update_or_create(message=batch.messages[0], defaults=values)
        report(chat.bot, Problem.Area.MEMORY, error.cause, error.detail, chat_id=chat.id)
        _pass(memory, batch)
    memory.save()


def _pass(memory: Memory, batch: Batch) -> None:
    memory.batch_limit, memory.failures = None, 0
    if batch.correction:
        batch.correction.delete()
    else:
        memory.cursor = batch.messages[-1].seq
