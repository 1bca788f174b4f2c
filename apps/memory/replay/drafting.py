"""The job that reads one chat's history into a draft, one batch a run."""

from uuid import UUID

from django.db.models import QuerySet

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Problem
from apps.bots.outages import retry_after_model_error
from apps.bots.problems import succeeded
from apps.chats.locking import LockedChat, Outdated, committing, raise_epoch
from apps.chats.models import Message
from apps.core.jobs.leases import Lease, RetryLater
from apps.llm.errors import Misconfigured, ModelError, Outage, Unusable
from apps.memory import sheet as sheets
from apps.memory.batches import Batch, count_failure, move_past, readable, unread_batch
from apps.memory.extraction import ask_for_changes
from apps.memory.fields import layout_of
from apps.memory.models import Correction, Draft, Replay, Skip, Version
from apps.memory.parts import parts_of
from apps.memory.replay.fill import part_of
from apps.memory.replay.fill_drafts import apply_fill, batch_to_fill
from apps.memory.replay.manual_changes import PreservedValues, preserved_values_of
from apps.memory.replay.schedule import advance, cancel
from apps.memory.replay.sheets import dump_sheet, load_sheet
from apps.memory.sheet import Layout, Sheet
from apps.memory.store import Reading, progress_of, read_memory, write_changes

REHEARSED_MESSAGES = 40
REHEARSAL_RETRIES = 4  # A member is waiting for the result, so a rehearsal gives up early in an outage.
SKIPS_BEFORE_FAILING = 3
_PROGRESS = ("status", "cause", "epoch", "start", "cursor", "batch_limit", "failures", "skipped", "sheet", "filled")


def redraft(lease: Lease) -> bool:
    drafts = Draft.objects.select_related("replay", "chat__bot", "chat__workspace")
    if (draft := drafts.filter(id=lease.subject, status=Draft.Status.RUNNING).first()) is None:
        return False
    if cause := _cancel_cause(draft):
        cancel(replay=draft.replay, cause=cause)
        return False
    preserved = preserved_values_of(draft.chat, _layout(draft))
    if draft.replay.kind == Replay.Kind.FILL:
        preserved = preserved.within(_layout(draft))
    if draft.epoch != draft.chat.epoch:
        _begin(draft, preserved)
    try:
        if batch := _next_batch(draft, preserved):
            _read(draft, batch, preserved, lease)
        else:
            _finish(draft, preserved, lease)
    except Outdated:
        return True
    if draft.status != Draft.Status.RUNNING:
        advance(draft.replay)
    return draft.status == Draft.Status.RUNNING


def _layout(draft: Draft) -> Layout:
    return _part_read(draft, Layout.of(draft.replay.memory_prompt, draft.replay.fields))


def _part_read(draft: Draft, layout: Layout) -> Layout:
    if draft.replay.kind != Replay.Kind.FILL:
        return layout
    return part_of(layout, [UUID(field["id"]) for field in draft.replay.fields])


def _next_batch(draft: Draft, preserved: PreservedValues) -> Batch | None:
    if draft.replay.kind == Replay.Kind.FILL:
        return batch_to_fill(draft, _layout(draft), preserved)
    return unread_batch(draft.chat, draft, preserved.as_of.values())


def _cancel_cause(draft: Draft) -> str:
    if not entitlements_of(draft.chat.workspace).memory:
        return "plus_required"
    if draft.replay.kind != Replay.Kind.REHEARSAL and _part_read(draft, layout_of(draft.chat.bot)) != _layout(draft):
        return "prompt_changed"
    return ""


def _begin(draft: Draft, preserved: PreservedValues) -> None:
    draft.start = 0
    if draft.replay.kind == Replay.Kind.REHEARSAL:
        unread = readable(draft.chat).order_by("-seq").values_list("seq", flat=True)[REHEARSED_MESSAGES:]
        draft.start = next(iter(unread[:1]), 0)
    draft.epoch, draft.cursor, draft.sheet = draft.chat.epoch, draft.start, dump_sheet(preserved.sheet)
    draft.batch_limit, draft.failures, draft.skipped = None, 0, {}


def _read(draft: Draft, batch: Batch, preserved: PreservedValues, lease: Lease) -> None:
    chat, draft.cause = draft.chat, ""
    reading = Reading(batch.day, _layout(draft), load_sheet(draft.sheet), preserved.pinned).with_names()
    try:
        reading, changes, _ = ask_for_changes(
            chat, batch, reading, edited=preserved.as_of, with_past_days=lambda: reading
        )
    except (Outage, Misconfigured) as error:
        draft.cause = error.cause
        watched = draft.replay.kind == Replay.Kind.REHEARSAL
        if watched and (isinstance(error, Misconfigured) or lease.retries >= REHEARSAL_RETRIES):
            _fail(draft, error)
        else:
            _running(draft).update(cause=error.cause)
            retry_after_model_error(error, chat.bot, lease, Problem.Area.MEMORY, chat_id=chat.id)
    except Unusable as error:
        if count_failure(draft, batch):
            draft.skipped[str(batch.messages[0].seq)] = error.cause
            move_past(draft, batch)
            if len(draft.skipped) >= SKIPS_BEFORE_FAILING or _read_nothing(draft):
                _fail(draft, error)
    else:
        if lease.retries:
            succeeded(chat.bot, Problem.Area.MEMORY)
        move_past(draft, batch)
        draft.sheet = dump_sheet(sheets.changed(reading.sheet, preserved.without_refused(changes)))
    with committing(chat, lease):
        _save(draft)
    if draft.failures:
        raise RetryLater(draft.failures)


def _read_nothing(draft: Draft) -> bool:
    return readable(draft.chat).filter(seq__gt=draft.start).count() == len(draft.skipped)


def _fail(draft: Draft, error: ModelError) -> None:
    """The chat keeps its old memory: a model that fails this often would leave the new one full of holes."""
    draft.status, draft.cause, draft.sheet, draft.failures = Draft.Status.FAILED, error.cause, [], 0


def _finish(draft: Draft, preserved: PreservedValues, lease: Lease) -> None:
    with committing(draft.chat, lease) as locked_chat:
        draft.chat.bot.refresh_from_db()
        if _next_batch(draft, preserved) or _cancel_cause(draft):  # A message, plan or prompt changed meanwhile.
            raise Outdated
        draft.status, sheet = Draft.Status.DONE, load_sheet(draft.sheet)
        if draft.replay.kind == Replay.Kind.REBUILD:
            draft.sheet = []
            _apply_draft(locked_chat, draft, sheet)
        elif draft.replay.kind == Replay.Kind.FILL:
            draft.sheet = []
            apply_fill(locked_chat, draft, sheet)
        _save(draft)


def _apply_draft(chat: LockedChat, draft: Draft, sheet: Sheet) -> None:
    """Writes the draft to the chat's memory as one version, keeping the entries that the draft could not recreate.

    Those are the entries that the layout has no place for, and those with a source that the draft skipped.
    """
    memory, unread, version = progress_of(chat), set(map(int, draft.skipped)), None
    memory.cursor, memory.batch_limit, memory.failures = max(memory.cursor, draft.cursor), None, 0
    for part in parts_of(chat):
        reading = read_memory(chat, also=part.days)
        staying = {slot for slot, fact in reading.sheet.items() if fact.sources & unread}
        old, new = (
            {
                slot: fact
                for slot, fact in part.among(one).items()
                if reading.layout.has_place_for(slot) and slot not in staying
            }
            for one in (reading.sheet, sheet)
        )
        changes = sheets.changes_between(old, new)
        version = write_changes(chat, memory, reading, changes, Version.Author.REBUILD, version=version)
    for model in (Correction, Skip):
        model.objects.filter(chat=chat).delete()
    Skip.objects.bulk_create(
        Skip(workspace_id=chat.workspace_id, chat=chat, message=message, cause=draft.skipped[str(message.seq)])
        for message in Message.objects.filter(chat=chat, seq__in=draft.skipped)
    )
    raise_epoch(chat)


def _running(draft: Draft) -> QuerySet[Draft]:
    return Draft.objects.filter(id=draft.id, status=Draft.Status.RUNNING)


def _save(draft: Draft) -> None:
    if not _running(draft).update(**{name: getattr(draft, name) for name in _PROGRESS}):
        raise Outdated  # The replay was cancelled, so this run's transaction must roll back.
