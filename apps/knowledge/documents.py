"""Keeping documents, and fetching the passages that a message calls for."""

import hashlib
from collections.abc import Collection, Mapping
from typing import IO, Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.database import purge, release_connection, requires_transaction
from apps.core.errors import Refusal
from apps.core.files import open_file, storing
from apps.core.jobs.enqueue import enqueue
from apps.core.models import StoredFile
from apps.core.progress import Status
from apps.core.text import one_line, without_tokens
from apps.core.uploads import MEGABYTE, USUAL_LIMIT, tidy_name
from apps.knowledge import pictures
from apps.knowledge.apps import READ_DOCUMENT
from apps.knowledge.models import Document, Passage
from apps.knowledge.names import refusal_by_name
from apps.knowledge.rules import within_reach
from apps.search.queries import best_of
from apps.search.question import Question
from apps.tables.models import HIDDEN, Omission

LARGEST = USUAL_LIMIT
MOST_OF_A_BOT, MOST_OF_A_CHAT = 200, 20
MOST_BYTES_FROM_CHATS = 1024 * MEGABYTE  # Per bot, since strangers can open any number of chats.
FETCHED = 4
FROM_A_FRESH_ONE = 4


class Unacceptable(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__(explain(cause), field="file", code=cause)


def documents_of(bot: Bot, chat: Chat | None) -> QuerySet[Document]:
    """The uploaded ones, without the pages of sites."""
    return Document.objects.filter(bot=bot, chat=chat, address="").order_by("-created_at")


def passages_of(document: Document) -> QuerySet[Passage]:
    return Passage.objects.filter(document=document).order_by("position")


def check_acceptable(bot: Bot, chat: Chat | None, name: str, size: int) -> None:
    """Raise Unacceptable for a bad size, the name of a format that cannot be read, or a full quota."""
    if size > LARGEST:
        raise Unacceptable("file_too_large")
    if cause := refusal_by_name(name):
        raise Unacceptable(cause)
    if not has_room(bot, chat, size):
        raise Unacceptable("file_no_room")


def has_room(bot: Bot, chat: Chat | None = None, size: int = 0) -> bool:
    """A web page counts once, also while its new version is being read."""
    documents = Document.objects.filter(bot=bot).exclude(status=Status.FAILED)
    taken = documents.aggregate(
        files=Count("id", filter=Q(chat=chat, address="")),
        web_pages=Count("address", filter=~Q(address=""), distinct=True),
        from_chats=Sum("size", filter=~Q(chat=None), default=0),
    )
    if chat:
        return bool(taken["files"] < MOST_OF_A_CHAT and taken["from_chats"] + size <= MOST_BYTES_FROM_CHATS)
    return bool(taken["files"] + taken["web_pages"] < MOST_OF_A_BOT)


def upload_document(
    *, bot: Bot, name: str, size: int, content: IO[bytes], replace: bool = False, **settings: Any
) -> Document:
    """Upload a document or picture for the whole bot. `settings` that are not given come from one that it replaces."""
    require_plus(bot.workspace)
    name, is_picture = tidy_name(name), pictures.is_picture(content)
    if not is_picture and name.lower().endswith(pictures.EXTENSIONS):
        raise Unacceptable("file_broken")
    check_acceptable(bot, None, "" if is_picture else name, size)
    older = documents_of(bot, None).filter(name=name) if replace else Document.objects.none()
    kept: Mapping[str, Any] = older.values("sendable", "description").first() or {}
    state = {"is_picture": True, "status": Status.DONE, "percent": 100} if is_picture else {}
    with storing(content, bot.workspace_id) as file:
        document = add_document(
            bot, file, content, name=name, chat=None, source=None, replacing=replace, **state, **kept
        )
        if is_picture and document.file == file:
            purge(older.exclude(id=document.id))
        return change_document(document=document, **settings)


@transaction.atomic
def change_document(*, document: Document, sendable: bool | None = None, description: str | None = None) -> Document:
    """Say whether the bot may send a document, and what it shows. None leaves either as it is."""
    if document.chat_id:
        raise Refusal(_("A file that somebody sent in a chat stays in that chat, and cannot be changed."))
    _refuse_a_web_page(document)
    document = get_object_or_404(Document.objects.select_for_update(no_key=True), id=document.id)
    if sendable and Omission.objects.filter(document=document, counts__has_any_keys=HIDDEN).exists():
        detail = _("Whoever gets this file could see its hidden sheets, rows or columns. Upload a copy without them.")
        raise Refusal(detail, field="sendable")
    if sendable is not None:
        document.sendable = sendable
    if description is not None:
        document.description = without_tokens(one_line(description))
    document.save(update_fields=["sendable", "description"])
    if document.is_picture:
        pictures.index_description(document)
    return document


def add_document(bot: Bot, file: StoredFile, content: IO[bytes], **values: Any) -> Document:
    """Create a document inside `storing`, or return the existing one if its sender already sent that file here."""
    content.seek(0)
    digest, source = hashlib.sha256(content.read()).hexdigest(), values["source"]
    same = documents_of(bot, values["chat"]).filter(digest=digest, source__person=source and source.person_id)
    same.filter(status=Status.FAILED).delete()
    if document := same.exclude(file=None).first():
        return document
    document = Document.objects.create(
        workspace_id=bot.workspace_id, bot=bot, file=file, digest=digest, size=content.seek(0, 2), **values
    )
    if document.is_unfinished:
        enqueue(READ_DOCUMENT, document.id, bot.workspace_id)
    return document


@transaction.atomic
def delete_document(*, document: Document) -> None:
    """Delete a document, on any plan. Its stored file is removed within a minute."""
    _refuse_a_web_page(document)
    purge_documents(Document.objects.filter(id=document.id))


@requires_transaction
def purge_documents(documents: QuerySet[Document]) -> None:
    """Locks the newest first, as does the job that replaces older ones."""
    ids = list(documents.order_by("-created_at").select_for_update().values_list("id", flat=True))
    purge(Document.objects.filter(id__in=ids))


def _refuse_a_web_page(document: Document) -> None:
    if document.address:  # The next refresh would undo the change.
        raise Refusal(_("This is a page of a site. Leave it out or delete the site under Knowledge → Sites."))


def download(document: Document) -> FileResponse:
    """Serve the file as an opaque attachment, so that no storage link is exposed and no browser renders it."""
    if document.file is None:
        raise Http404
    file = document.file
    release_connection()  # The client may take any time to read it.
    return FileResponse(
        open_file(file), as_attachment=True, filename=document.name, content_type="application/octet-stream"
    )


def fetch_passages(question: Question, fresh: Collection[UUID] = ()) -> list[Passage]:
    """The best passages, plus the start of the `fresh` documents, which "What is this about?" would not match."""
    passages = Passage.objects.filter(within_reach(*question.reach)).select_related("document")
    found = best_of(passages, question, FETCHED)
    if fresh:
        found += passages.filter(document__in=fresh).order_by("position")[:FROM_A_FRESH_ONE]
    return sorted(set(found), key=lambda passage: (passage.document.created_at, passage.position))
