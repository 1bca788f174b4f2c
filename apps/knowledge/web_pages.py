"""Documents that were read from an address. A new version replaces the older ones once it is ready."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.bots.models import Bot
from apps.core.database import purge, requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.models import StoredFile
from apps.core.progress import Status
from apps.knowledge.apps import READ_DOCUMENT
from apps.knowledge.documents import purge_documents
from apps.knowledge.models import Document, Passage


def documents_at(bot_id: UUID, addresses: Iterable[Any]) -> QuerySet[Document]:
    return Document.objects.filter(bot=bot_id, chat=None, address__in=addresses).order_by("-created_at")


@requires_transaction
def keep_page(bot: Bot, address: str, *, name: str, digest: str, file: StoredFile, size: int) -> None:
    """Does nothing if the latest version has this digest."""
    versions = documents_at(bot.id, [address])
    purge(versions.filter(status=Status.FAILED))
    if versions.values_list("digest", flat=True).first() != digest:
        values = {"name": name, "digest": digest, "file": file, "size": size, "replacing": True}
        document = Document.objects.create(workspace_id=bot.workspace_id, bot=bot, address=address, **values)
        enqueue(READ_DOCUMENT, document.id, bot.workspace_id)


def forget_address(bot_id: UUID, address: str) -> None:
    purge_documents(documents_at(bot_id, [address]))


def reuse_vectors(document: Document, passages: Sequence[Passage]) -> None:
    """Gives unsaved passages the vectors of the same texts in the page's older version."""
    older = Passage.objects.filter(document__in=documents_at(document.bot_id, [document.address]), vector_size__gt=0)
    same = older.filter(text__in=[one.text for one in passages])
    rows = same.values_list("heading", "text", "vector", "vector_model", "vector_size")
    vectors = {row[:2]: row[2:] for row in rows}
    for passage in passages:
        if found := vectors.get((passage.heading, passage.text)):
            passage.vector, passage.vector_model, passage.vector_size = found
