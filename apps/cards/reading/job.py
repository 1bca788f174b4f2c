"""The job that makes cards. Each time it runs, it commits one batch together with its read cursor."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.outages import SECONDS_WHEN_OVER_LIMIT, retry_after_model_error
from apps.bots.pausing import paused_bots
from apps.bots.problems import report, succeeded
from apps.cards import runs
from apps.cards.deck import lock_deck
from apps.cards.models import Claim, Mention, ReadCursor, Reread, Run
from apps.cards.reading.batches import MOST_MESSAGES, MOST_TOKENS, Batch, next_batch, readable
from apps.cards.reading.extraction import Findings, ask
from apps.cards.reading.noise import is_meaningful
from apps.cards.reading.prompt import Briefing, LockedBriefing, brief
from apps.cards.reading.storing import file_findings, file_repeats
from apps.cards.unread import read_cursor_of, unread_chats
from apps.chats.locking import Outdated, locked
from apps.chats.models import Chat
from apps.core.jobs.leases import Lease, RetryLater
from apps.llm.errors import Misconfigured, Outage, Overflow, Unusable
from apps.llm.routes import is_low_on_tokens, route_for

FEWEST_TOKENS = 150
TRIES_OF_ONE_MESSAGE = 2
SKIPS_BEFORE_GIVING_UP = 3  # After this many skips in a row, the model is at fault and not the messages.
CRASHES_BEFORE_GIVING_UP = 5


def make_cards(lease: Lease) -> bool:
    """Read the next batch of the bot whose id is the job's subject."""
    if (run := runs.current_run(lease.subject)) is None:
        return False
    allowed = entitlements_of(run.workspace)
    if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
        _give_up(run, "internal")
    elif not allowed.memory or run.bot_id in paused_bots(run.workspace_id, allowed):
        runs.finish(run, Run.Status.FAILED, "cards_paused" if allowed.memory else "plus_required")
    elif batch := _next(run):
        with suppress(Outdated):  # The batch changed while the model read it, so it is read again.
            _read(run, batch, lease, allowed)
    else:
        runs.finish(run, Run.Status.DONE)
    return True


def _next(run: Run) -> Batch | None:
    """The next batch. Each chat is visited once, in order, so that a run ends even while messages keep arriving."""
    chats = unread_chats(run.bot).order_by("created_at", "id")
    for chat in runs.remaining_chats(run, chats):
        chat.bot = run.bot
        limits = {"most": run.batch_messages or MOST_MESSAGES, "tokens": run.batch_tokens or MOST_TOKENS}
        if batch := next_batch(chat, read_cursor_of(chat), **limits):
            return batch
    return None


def _read(run: Run, batch: Batch, lease: Lease, allowed: Entitlements) -> None:
    started, briefing, findings = time.monotonic(), Briefing(batch), Findings()
    if batch.messages:
        if is_low_on_tokens(route_for(run.workspace_id, Purpose.CARDS), allowed):
            runs.note_wait(run, "cards_held_back")
            raise RetryLater(SECONDS_WHEN_OVER_LIMIT)
        briefing = brief(batch)
        try:
            findings = ask(Caller(run.workspace, run.bot_id, batch.chat.id, Purpose.CARDS, allowed), briefing)
        except (Outage, Misconfigured) as error:
            runs.note_wait(run, error.cause, is_an_error=True)
            retry_after_model_error(error, run.bot, lease, Problem.Area.CARDS)
        except Unusable as error:
            with _committing(run, briefing, lease, started):
                _shrink_or_skip(run, batch, error)
            if run.skips_in_a_row >= SKIPS_BEFORE_GIVING_UP:
                _give_up(run, error.cause)
            return
    with _committing(run, briefing, lease, started) as locked_briefing:
        _file(run, locked_briefing, findings)
    if batch.messages:
        succeeded(run.bot, Problem.Area.CARDS)


@contextmanager
def _committing(run: Run, briefing: Briefing, lease: Lease, started: float) -> Iterator[LockedBriefing]:
    """Lock the chat and the deck, and raise Outdated if anything shown to the model has changed.

    The chat's epoch is not checked, since unrelated changes raise it and would waste a paid answer.
    """
    batch = briefing.batch
    with locked(batch.chat):
        lease.check()
        lock_deck(run.bot)
        shown = {one.id: one.content for one in (*batch.messages, *batch.context, *(m for m, _ in batch.repeats))}
        claims = [statement.fullest.id for statement in briefing.known.values()]
        if (
            shown != {message.id: message.content for message in readable(batch.chat).filter(id__in=shown)}
            or Claim.objects.filter(id__in=claims).count() < len(claims)
            or Mention.objects.filter(id__in=briefing.ids).count() < len(briefing.ids)
        ):
            raise Outdated
        yield LockedBriefing(briefing)
        run.seconds += time.monotonic() - started
        runs.save_progress(run)


def _file(run: Run, briefing: LockedBriefing, findings: Findings) -> None:
    batch = briefing.batch
    gave = file_findings(briefing, findings)
    file_repeats(briefing)
    fresh = [message for message in batch.messages if batch.rereads.get(message.id) != Reread.Reason.BLANK]
    blank = [message for message in fresh if message.id not in gave]
    _move_past(run, batch)
    for message in filter(is_meaningful, blank):
        _add_reread(batch.chat, message.id, Reread.Reason.BLANK)
    run.blank = max(run.blank + len(blank) - len(gave - {message.id for message in fresh}), 0)
    run.statements += len(findings.statements)
    run.rejected += findings.rejected
    if batch.messages:
        run.failures = run.skips_in_a_row = 0
        run.batch_messages = run.batch_messages and min(2 * run.batch_messages, MOST_MESSAGES)


def _shrink_or_skip(run: Run, batch: Batch, error: Unusable) -> None:
    runs.count_error(run, error.cause)
    if isinstance(error, Overflow) and batch.tokens > FEWEST_TOKENS:
        run.batch_tokens = max(min(batch.tokens, 2 * batch.size) // 2, FEWEST_TOKENS)
    elif len(batch.messages) > 1:
        run.batch_messages = len(batch.messages) // 2
    elif (failures := run.failures + 1) < TRIES_OF_ONE_MESSAGE:
        run.failures, run.batch_messages = failures, 1
    else:
        _move_past(run, batch)
        _add_reread(batch.chat, batch.messages[0].id, Reread.Reason.SKIPPED)
        run.failures, run.skips_in_a_row, run.skipped = 0, run.skips_in_a_row + 1, run.skipped + 1


def _move_past(run: Run, batch: Batch) -> None:
    chat = batch.chat
    read_cursor, _ = ReadCursor.objects.get_or_create(
        chat=chat, start=batch.start, defaults={"workspace_id": chat.workspace_id}
    )
    run.passed += max(batch.through_seq - read_cursor.cursor, 0)
    ReadCursor.objects.filter(id=read_cursor.id).update(cursor=batch.through_seq)
    Reread.objects.filter(message__in=batch.rereads).delete()
    count = batch.noise + sum(batch.rereads.get(one.id) != Reread.Reason.BLANK for one in batch.messages)
    run.messages, run.noise = run.messages + count, run.noise + batch.noise
    if count and run.chat_id != chat.id:
        run.chats, run.chat_id = run.chats + 1, chat.id


def _add_reread(chat: Chat, message_id: UUID, reason: Reread.Reason) -> None:
    Reread.objects.create(workspace_id=chat.workspace_id, chat=chat, message_id=message_id, reason=reason)


def _give_up(run: Run, cause: str) -> None:
    report(run.bot, Problem.Area.CARDS, cause)
    runs.finish(run, Run.Status.FAILED, cause)
