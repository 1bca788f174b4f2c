"""Asking the model what one batch changes. Live updates, rehearsals and rebuilds all ask here."""

import functools
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta

from apps.billing.entitlements import Entitlements
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.chats.intake import NO_REPLY
from apps.chats.models import Chat, Message
from apps.llm.client import ask_for_json
from apps.memory.batches import Batch
from apps.memory.compaction import within_cap
from apps.memory.models import Revision, Trait, Version
from apps.memory.proposals import Proposal, Said, Situation, accept, days_to_show
from apps.memory.sheet import Changes, Slot
from apps.memory.store import Reading
from apps.memory.update_prompt import build_update_prompt, days_named_in, said_before

CLOCK_SKEW = timedelta(seconds=10)  # Telegram's clock and ours may differ, so within this the order of arrival decides.


def ask_for_changes(
    chat: Chat,
    batch: Batch,
    reading: Reading,
    *,
    edited: Mapping[Slot, int],
    with_past_days: Callable[[], Reading],
    profile: list[Trait] | None = None,
    conditions: Sequence[str] = (),
    allowed: Entitlements | None = None,
) -> tuple[Reading, Changes, Proposal]:
    """Returns the reading that the changes apply to, the accepted changes, and all that the model proposed.

    `with_past_days` is called only if they are needed. The profile and the conditions share this one model call.
    """
    caller = Caller(chat.workspace, chat.bot_id, chat.id, Purpose.MEMORY, allowed)
    before = said_before(chat, batch)
    # A member's message has no sender, and is about somebody who wrote before it.
    talk = [*before, *batch.messages] if any(message.operator for message in batch.messages) else batch.messages
    speakers = [message.person for message in talk if chat.is_group and message.person]
    whole = functools.cache(lambda: with_past_days().with_people(speakers))

    def ask(days: set[date]) -> tuple[Proposal, Reading, Situation]:
        shown = whole() if days else reading.with_people(speakers)
        prompt = build_update_prompt(
            chat, batch, shown, before=before, profile=profile, days=days, conditions=conditions
        )
        proposal = ask_for_json(
            caller,
            instructions=prompt.instructions,
            opening=prompt.opening,
            material=prompt.material,
            schema=prompt.schema,
            shape=Proposal,
        )
        read = whole() if any(item.days_ago for item in (*proposal.set, *proposal.remove)) else shown
        return proposal, read, _situation(chat, batch, before, read, frozenset(read.sheet) - prompt.shown, edited)

    named = days_named_in(chat, batch) if reading.layout.has_days else set()
    proposal, read, situation = ask(named)
    if unseen := days_to_show(proposal, situation):
        proposal, read, situation = ask(named | unseen)
    return read, within_cap(caller, accept(proposal, situation), situation), proposal


def _situation(
    chat: Chat,
    batch: Batch,
    before: list[Message],
    reading: Reading,
    unseen: frozenset[Slot],
    edited: Mapping[Slot, int],
) -> Situation:
    said = [Said(one.seq, one.content, bool(batch.correction), one.quote) for one in batch.messages]
    dated = chat.time_of(batch.messages[-1]) is not None
    context = " ".join(message.content for message in before)
    # Seqs do not tell what was said later in a message that another system stored, or among threads that were chats.
    by_time = not batch.correction and (chat.has_threads or any(one.remark == NO_REPLY for one in batch.messages))
    late, overtaken = bool(batch.skip) and not by_time, _overtaken(chat, batch, reading) if by_time else {}
    return Situation(
        batch.day, reading.layout, reading.sheet, said, unseen, edited, reading.pinned, late, dated, context, overtaken
    )


def _overtaken(chat: Chat, batch: Batch, reading: Reading) -> dict[Slot, set[int]]:
    """For each slot, the seqs of the batch's messages that were sent before it was last said, edited or emptied."""
    earliest = min(message.sent_at for message in batch.messages)
    sources = {seq for fact in reading.sheet.values() for seq in fact.sources}
    recent = Message.objects.filter(chat=chat, sent_at__gte=earliest, seq__in=sources)
    sent = dict(recent.values_list("seq", "sent_at"))
    moments: dict[Slot, list[tuple[int, datetime]]] = {
        slot: [(seq, sent[seq]) for seq in fact.sources if seq in sent] for slot, fact in reading.sheet.items()
    }
    # An edit that was made after the messages had arrived is known by its seq.
    edits = Version.objects.filter(chat=chat, author=Version.Author.MEMBER, created_at__gte=earliest)
    for one in Revision.objects.filter(version__in=edits.filter(seq__lt=batch.messages[-1].seq)).select_related(
        "version"
    ):
        moments.setdefault(one.slot, []).append((0, one.version.created_at))
    return {
        slot: {
            one.seq
            for one in batch.messages
            if any(at >= one.sent_at + CLOCK_SKEW * (seq <= one.seq) for seq, at in its_moments)
        }
        for slot, its_moments in moments.items()
    }
