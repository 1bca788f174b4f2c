"""The job that stores an uploaded file.

The whole file is read before anything is stored, so a bad one stores nothing. Each batch commits with its part's
position, so a second run goes on where the first ended.
"""

import json
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, Sum

from apps.cards.models import Run
from apps.chats.locking import Outdated
from apps.core.database import purge, release_connection
from apps.core.files import FileIsGone, StorageIsDown, on_disk
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.jobs.semaphores import NoSlot, Slots, readers
from apps.core.progress import UNFINISHED, Status
from apps.core.sandbox import Unreadable, read_in_sandbox
from apps.imports.models import ChatKind, Import, Part, Sample
from apps.imports.readers.left_out import Cause
from apps.imports.readers.mapping import Unmapped
from apps.imports.readers.records import Kind, Said
from apps.imports.readers.spool import Source, Spool
from apps.imports.report import note_left_out, rows_left_out
from apps.imports.samples import keep_sample
from apps.imports.storing.histories import History
from apps.imports.storing.knowledge import store_knowledge
from apps.imports.storing.matching import chat_for
from apps.imports.storing.sessions import Session
from apps.imports.storing.writing import Deleted, Writer, lock_import
from apps.imports.uploads import make_cards_of, parts_of
from apps.search.apps import EMBED

SECONDS = 4 * 3600
SHORT_SECONDS = 120  # As long as a document may hold a reader.
MESSAGES_AT_ONCE = 2000
CHARACTERS_AT_ONCE = 2_000_000
PARTS_AT_ONCE = 500
CRASHES_BEFORE_GIVING_UP = 5
READING_SHARE = 20  # The percentage of the progress bar for reading.

_long_runs = Slots(2)  # Fewer than the readers, so that some are always left for documents and short runs.


def run_import(lease: Lease) -> bool:
    """Run the bot's oldest waiting import. They run one at a time, as two may hold the same chat."""
    waiting = Import.objects.filter(bot=lease.subject, bot__deleted=False, deleted=False, status__in=UNFINISHED)
    waiting = waiting.filter(Q(kind="") | Q(confirmed_at__isnull=False))
    if (upload := waiting.select_related("bot", "file").order_by("created_at").first()) is None:
        return False
    with suppress(Deleted):
        try:
            if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
                raise Unreadable("internal")
            _run(upload, lease)
        except Unmapped as error:
            _note(upload, status=Status.FAILED, cause=error.cause, detail=error.detail, kind="")
        except Unreadable as error:
            _end(upload, status=Status.FAILED, cause=error.cause, detail=error.detail)
        except FileIsGone:
            _end(upload, status=Status.FAILED, cause="file_gone")
        except StorageIsDown:
            raise RetryLater(backoff(lease.retries)) from None
    return True


def _run(upload: Import, lease: Lease) -> None:
    """While the long runs are taken, a new import gets one short run, which is all that most of them need."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_long_runs.take(lease))
            short = False
        except NoSlot:
            if upload.status != Status.PENDING:
                raise
            short = True
        stack.enter_context(readers.take(lease))
        until = time.monotonic() + SHORT_SECONDS if short else math.inf
        try:
            spool = stack.enter_context(_read(upload, SHORT_SECONDS if short else SECONDS))
        except Unreadable as error:
            if short and error.cause == "file_too_complex":
                raise NoSlot(1) from None
            raise
        if not upload.kind:
            _list_parts(upload, spool)
        if upload.confirmed_at:
            _store(upload, spool, lease, until)


@contextmanager
def _read(upload: Import, seconds: int) -> Iterator[Spool]:
    _note(upload, status=Status.RUNNING)
    with tempfile.NamedTemporaryFile(prefix="remembot-") as spool:
        _fill(spool.name, upload, seconds)
        with closing(Spool(spool.name)) as opened:
            yield opened


def _fill(spool: str, upload: Import, seconds: int) -> None:
    """Read the file into the spool. Raises Unmapped if a table has to wait for its owner."""
    assert upload.file
    chosen = Sample.objects.filter(upload=upload, is_chosen=True).values_list("mapping", flat=True).first()
    release_connection()
    findings = None
    with on_disk(upload.file) as path:
        arguments = (str(path), upload.name, upload.bot.time_zone, spool, json.dumps(chosen) if chosen else "")
        try:
            with closing(read_in_sandbox("apps.imports.readers.read_file", *arguments, seconds=seconds)) as records:
                for record in records:
                    findings = record.get("findings")
                    percent = round(record.get("progress", 0) * (READING_SHARE if upload.confirmed_at else 99))
                    if percent > upload.percent:
                        _note(upload, percent=percent)
        except Unreadable as error:
            if not findings or parts_of(upload).exclude(chat=None).exists():
                raise
            _keep(upload, findings, waits=True)
            raise Unmapped(error.cause, error.detail) from None
    if findings and not upload.kind:
        # A review shows the rows that cannot be read. Without one, nobody has agreed to go on without them.
        fault = upload.confirmed_at and findings["fault"]
        _keep(upload, findings, waits=bool(fault) or not upload.confirmed_at)
        if fault:
            raise Unmapped(*fault)


@transaction.atomic
def _keep(upload: Import, findings: dict[str, Any], *, waits: bool) -> None:
    lock_import(upload)
    report = {name: findings[name] for name in ("left_out", "unused_columns")}
    Import.objects.filter(id=upload.id).update(**report, skipped=rows_left_out(findings["left_out"]))
    if waits:
        keep_sample(upload, findings["sample"])


@transaction.atomic
def _list_parts(upload: Import, spool: Spool) -> None:
    lock_import(upload)
    # Under a new mapping, the rows of a chat that was left out may have another id. So only known ids stay ticked.
    earlier = parts_of(upload)
    keeps_ticks = spool.kind == Kind.SESSIONS and earlier.filter(left_out=True).exists()
    ticked = set(earlier.filter(left_out=False).values_list("external_id", flat=True))
    purge(earlier)
    parts = (_part(upload, spool.kind, source) for source in spool.sources())
    while some := [part for _, part in zip(range(PARTS_AT_ONCE), parts, strict=False)]:
        for part in some if keeps_ticks else ():
            part.left_out = part.external_id not in ticked
        Part.objects.bulk_create(some)
    upload.kind = spool.kind.value
    upload.status = Status.RUNNING if upload.confirmed_at else Status.PENDING
    upload.save(update_fields=["kind", "status"])


def _part(upload: Import, kind: Kind, source: Source) -> Part:
    first_at, last_at = (at and datetime.fromtimestamp(at, UTC) for at in (source.first_at, source.last_at))
    chat_kind = {Kind.CHATS: ChatKind.of(source.type) or "", Kind.SESSIONS: ChatKind.SESSION}.get(kind, "")
    return Part(
        workspace_id=upload.workspace_id,
        upload=upload,
        number=source.number,
        external_id=source.id,
        title=source.name,
        kind=chat_kind,
        messages=source.messages,
        size=source.size,
        first_at=first_at or None,
        last_at=last_at or None,
        left_out=chat_kind == ChatKind.CHANNEL and not upload.confirmed_at,
    )


def _store(upload: Import, spool: Spool, lease: Lease, until: float) -> None:
    totals = parts_of(upload).aggregate(all=Sum("messages", default=0), done=Sum("position", default=0))
    done = totals["done"]
    for count in (
        store_knowledge(upload, spool, lease) if spool.kind == Kind.KNOWLEDGE else _chats(upload, spool, lease)
    ):
        release_connection()  # The workspace's other jobs may be waiting for its share of the connections.
        done += count
        if (percent := READING_SHARE + (99 - READING_SHARE) * done // totals["all"]) > upload.percent:
            _note(upload, percent=percent)
        if time.monotonic() > until:
            raise NoSlot(1)
    chats = parts_of(upload).filter(outcome=Part.Outcome.STORED).values("chat").distinct().count()
    with transaction.atomic():
        enqueue(EMBED, upload.bot_id, upload.workspace_id)
        if upload.cards and chats:
            make_cards_of(upload=upload, trigger=Run.Trigger.IMPORT)
        _end(upload, status=Status.DONE, percent=100, chats=chats)


def _chats(upload: Import, spool: Spool, lease: Lease) -> Iterator[int]:
    """Store the upload's chats, yielding the number of messages in each batch."""
    exporters, after = _exporters_in(spool), -1
    while parts := list(parts_of(upload).filter(outcome="", number__gt=after).order_by("number")[:PARTS_AT_ONCE]):
        for part in parts:
            part.upload, source, after = upload, spool.source(part.number), part.number
            with (
                suppress(Outdated),
                closing(_writer_for(part, source, spool, exporters)) as writer,
            ):  # Outdated means that the chat was erased meanwhile.
                for batch in _batches(spool.said_in(source, part.position)):
                    with writer.committing(lease):
                        has_room = writer.add(batch)
                    yield len(batch)
                    if not has_room:
                        break
                if part.position >= part.messages:
                    Part.objects.filter(id=part.id).update(outcome=Part.Outcome.STORED)
                else:
                    _leave_occupied(part, spool.said_in(source, part.position))
                writer.drop_chat_if_empty()


def _leave_occupied(part: Part, rest: Iterator[Said]) -> None:
    rows = [said.row for said in rest]
    with transaction.atomic():
        lock_import(part.upload)
        Part.objects.filter(id=part.id).update(outcome=Part.Outcome.OCCUPIED)
        note_left_out(part.upload, ((Cause.OCCUPIED, row) for row in rows))


def _writer_for(part: Part, source: Source, spool: Spool, exporters: set[str]) -> Writer:
    if spool.kind == Kind.SESSIONS:
        return Session(part)
    sample = [*spool.said_in(source, 0, 20), *spool.said_in(source, max(source.messages - 20, 20))]
    return History(part, lambda: chat_for(part, source, sample), exporters)


def _exporters_in(spool: Spool) -> set[str]:
    """Guess who made an export without ids: the other sender in a two-person chat that is named after one."""
    pairs = ((source, {one for one in source.senders if one[1:] != source.name}) for source in spool.sources())
    return {min(others) for source, others in pairs if len(source.senders) == 2 and len(others) == 1}


def _batches(messages: Iterator[Said]) -> Iterator[list[Said]]:
    batch, size = list[Said](), 0
    for said in messages:
        batch.append(said)
        if len(batch) >= MESSAGES_AT_ONCE or (size := size + len(said.text)) >= CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@transaction.atomic
def _end(upload: Import, **values: Any) -> None:
    lock_import(upload)
    Import.objects.filter(id=upload.id).update(file=None, **values)
    Sample.objects.filter(upload=upload).delete()
    purge(parts_of(upload).filter(upload__kind=""))  # These were listed under an earlier mapping.


def _note(upload: Import, **values: Any) -> None:
    if not Import.objects.filter(id=upload.id, bot__deleted=False, deleted=False).update(**values):
        raise Deleted
    upload.percent = values.get("percent", upload.percent)
    release_connection()
