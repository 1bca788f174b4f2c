"""Making a document of a file that was sent in a chat."""

import io
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone, translation

from apps.assistant import notices
from apps.assistant.media.downloads import AttachmentFailed, downloaded, retry_or_fail
from apps.assistant.step import Step
from apps.bots.causes import explain
from apps.chats.daily_cap import use_chat_daily_quota
from apps.chats.locking import Outdated, committing
from apps.chats.media import Media, advance
from apps.chats.models import Message
from apps.core.files import StorageIsDown, storing
from apps.core.jobs.leases import RetryLater
from apps.core.progress import Status
from apps.knowledge.documents import Unacceptable, add_document, check_acceptable
from apps.knowledge.job import give_up
from apps.knowledge.models import Document

LONGEST_WAIT = timedelta(minutes=5)
A_DAY = 50  # Files do not count as replies, and reading one occupies a CPU core.


def document_of(step: Step, message: Message, media: Media) -> Document:
    """The message's file as a document. Raises RetryLater until it has been read, and AttachmentFailed on failure."""
    if not step.allowed.memory:
        raise AttachmentFailed(notices.DOCUMENTS_OFF(step.language))
    if media.state in ("new", "failed"):
        media = _store(step, message, media)
    document = Document.objects.select_related("chat", "omission").filter(id=media.document).first()
    if document and document.is_unfinished:
        if timezone.now() - document.created_at > LONGEST_WAIT:  # The reading job's own timeout is much shorter.
            with suppress(Outdated):
                give_up(document, "file_busy")
        raise RetryLater(2)
    if document is None or document.status == Status.FAILED:
        raise _unreadable(step, document.cause if document else "file_gone")
    return document


def acknowledge(step: Step, message: Message, document: Document) -> Message:
    said = [notices.DOCUMENT_READ(step.language, name=document.name)]
    if document.scanned_pages:
        said.append(notices.PAGES_SKIPPED(step.language, count=document.scanned_pages, pages=document.pages))
    if hasattr(document, "omission"):
        with translation.override(step.language):
            said.append(document.omission.explanation)
    with committing(step.chat, step.lease) as locked_chat:
        advance(locked_chat, message, state="read")
        return step.tell(locked_chat, " ".join(said), about=message, kind=Message.Kind.LISTING)


def _store(step: Step, message: Message, media: Media) -> Media:
    chat = step.chat
    if not (step.lease.retries or use_chat_daily_quota(chat, "file", a_day=A_DAY)):
        raise AttachmentFailed(notices.TOO_MANY_FILES(step.language))
    if media.mime.startswith("image/"):
        raise AttachmentFailed(notices.SEND_AS_PHOTO(step.language))
    try:
        check_acceptable(chat.bot, chat, message.description, media.size)
        with (
            downloaded(step, media) as content,
            storing(io.BytesIO(content), chat.workspace_id) as file,
            committing(chat, step.lease) as locked_chat,
        ):
            values = {"name": message.description, "chat": chat, "source": message}
            document = add_document(chat.bot, file, io.BytesIO(content), **values)
            advance(locked_chat, message, state="reading", document=str(document.id))
    except Unacceptable as refusal:
        raise _unreadable(step, refusal.code) from None
    except StorageIsDown:
        raise retry_or_fail(step) from None
    return Media(**message.media)


def _unreadable(step: Step, cause: str) -> AttachmentFailed:
    with translation.override(step.language):
        return AttachmentFailed(notices.DOCUMENT_UNREAD(step.language, cause=explain(cause)))
