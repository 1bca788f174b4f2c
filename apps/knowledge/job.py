"""The job that turns a document's file into passages and tables."""

from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from apps.chats.intake import TURN
from apps.chats.locking import Outdated, locked
from apps.core.database import purge, release_connection
from apps.core.files import FileIsGone, StorageIsDown, on_disk
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.jobs.semaphores import readers
from apps.core.progress import UNFINISHED, Status
from apps.core.sandbox import Unreadable, read_in_sandbox
from apps.knowledge.documents import documents_of, purge_documents
from apps.knowledge.models import Document, Passage
from apps.knowledge.web_pages import documents_at, reuse_vectors
from apps.search.apps import EMBED
from apps.tables.models import HIDDEN, Chunk, Omission, Table
from apps.tables.storing import CHUNKS_AT_ONCE, Draft, prepare

SECONDS = 300
PASSAGES_AT_ONCE = 200
CRASHES_BEFORE_GIVING_UP = 3
READING_SHARE = 70  # The percentage of the progress bar for reading. Storing is the rest.


@dataclass
class Contents:
    passages: list[dict[str, Any]] = field(default_factory=list)
    tables: list[tuple[Draft, int]] = field(default_factory=list)  # Each with the number of passages before it.
    totals: dict[str, Any] = field(default_factory=dict)
    omitted: dict[str, int] = field(default_factory=dict)

    def large_tables(self) -> Iterator[Draft]:
        """Those that no single passage holds, so that a reply may be given only a part of them."""
        for draft, start in self.tables:
            if len(draft.rows) > 1 and not any(
                draft.is_whole_in(one["text"]) for one in self.passages[start : start + 3]
            ):
                yield draft


def read_document(lease: Lease) -> bool:
    documents = Document.objects.filter(id=lease.subject, status__in=UNFINISHED).select_related("bot", "chat", "file")
    if (document := documents.first()) is None:
        return False
    with suppress(Outdated):  # The document was deleted meanwhile.
        try:
            if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
                raise Unreadable("file_too_complex")
            with readers.take(lease):
                contents = _read(document)
                _store_tables(document, lease, contents)
                _store(document, lease, contents.passages, contents.totals)
        except Unreadable as error:
            if error.cause == "file_scanned" and Document.objects.filter(id=document.id, sendable=True).exists():
                _store(document, lease, [], {"cause": error.cause})  # A scanned brochure is still worth sending.
            else:
                give_up(document, error.cause)
        except FileIsGone:
            give_up(document, "file_gone")
        except StorageIsDown:
            raise RetryLater(backoff(lease.retries)) from None
    return False


def give_up(document: Document, cause: str) -> None:
    with _locked_document(document):
        Passage.objects.filter(document=document).delete()
        _drop_tables(document)
        _finish(document, status=Status.FAILED, cause=cause, file=None)


def _read(document: Document) -> Contents:
    """Parse the file in the sandbox."""
    assert document.file
    contents, texts = Contents(), dict[str, str]()
    _note(document, status=Status.RUNNING, percent=0)
    with on_disk(document.file) as path:
        arguments = (str(path), document.name, str(document.bot_id))
        with closing(read_in_sandbox("apps.knowledge.formats.read_file", *arguments, seconds=SECONDS)) as records:
            for record in records:
                if "progress" in record:
                    _note(document, percent=round(record["progress"] * READING_SHARE))
                elif "totals" in record:
                    contents.totals = record["totals"]
                elif "omitted" in record:
                    contents.omitted = record["omitted"]
                elif "table" in record:
                    contents.tables.append((Draft(**record["table"]), len(contents.passages)))
                elif "row" in record:
                    # Cells repeat a great deal, and this keeps each text once.
                    contents.tables[-1][0].rows.append([texts.setdefault(cell, cell) for cell in record["row"]])
                else:
                    # An array takes a tenth of a list's memory.
                    contents.passages.append(record | {"keys": array("i", record["keys"])})
    return contents


def _store_tables(document: Document, lease: Lease, contents: Contents) -> None:
    """A rerun starts again. No reply sees the tables before the document is done."""
    with _locked_document(document):
        lease.keep()
        _drop_tables(document)
        if contents.omitted:
            Omission.objects.create(workspace_id=document.workspace_id, document=document, counts=contents.omitted)
        if contents.omitted.keys() & HIDDEN:  # The file itself still holds what its owner hid.
            Document.objects.filter(id=document.id).update(sendable=False)
    for draft in contents.large_tables():
        release_connection()
        table, chunks = prepare(draft, document.id, document.workspace_id)
        for start in range(0, len(chunks), CHUNKS_AT_ONCE):
            with _locked_document(document):
                lease.keep()
                Table.objects.bulk_create([] if start else [table])
                Chunk.objects.bulk_create(chunks[start : start + CHUNKS_AT_ONCE])


def _drop_tables(document: Document) -> None:
    purge(Table.objects.filter(document=document))
    Omission.objects.filter(document=document).delete()


def _store(document: Document, lease: Lease, passages: list[dict[str, Any]], totals: dict[str, Any]) -> None:
    """Store the passages in batches, so that the chat is never locked for long. A rerun adds the missing ones."""
    place = {"workspace_id": document.workspace_id, "bot_id": document.bot_id, "chat_id": document.chat_id}
    for start in range(0, len(passages), PASSAGES_AT_ONCE):
        batch = enumerate(passages[start : start + PASSAGES_AT_ONCE], start)
        rows = [Passage(**place, **one, document=document, position=number) for number, one in batch]
        for row in rows:
            row.keys, row.length = list(row.keys), len(row.keys)
        if document.address:
            reuse_vectors(document, rows)
        with _locked_document(document):
            lease.keep()
            Passage.objects.bulk_create(rows, ignore_conflicts=True)
        _note(document, percent=READING_SHARE + (100 - READING_SHARE) * start // len(passages))
    with _locked_document(document):
        _finish(document, status=Status.DONE, percent=100, **totals)
        enqueue(EMBED, document.bot_id, document.workspace_id)
        if document.replacing:
            namesakes = documents_of(document.bot, None).filter(name=document.name)
            versions = documents_at(document.bot_id, [document.address]) if document.address else namesakes
            purge_documents(versions.filter(created_at__lt=document.created_at))


@contextmanager
def _locked_document(document: Document) -> Iterator[None]:
    with locked(document.chat) if document.chat else nullcontext(), transaction.atomic():
        if not Document.objects.filter(id=document.id, status__in=UNFINISHED).select_for_update(no_key=True):
            raise Outdated
        yield


def _finish(document: Document, **values: Any) -> None:
    Document.objects.filter(id=document.id).update(**values)
    if document.chat_id:  # The chat's turn is waiting to acknowledge the document.
        enqueue(TURN, document.chat_id, document.workspace_id)


def _note(document: Document, **values: Any) -> None:
    if not Document.objects.filter(id=document.id, status__in=UNFINISHED).update(**values):
        raise Outdated
    release_connection()
