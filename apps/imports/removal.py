"""Deletes an import and what it stored, except what another import also contains."""

import time
from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from apps.cards.erasure import drop_silent_speakers
from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.imports.apps import ERASE_IMPORT
from apps.imports.models import Dialog, Holding, Import, Part, Span
from apps.knowledge.models import Document, Passage, Rule
from apps.privacy.erasure import remove_imported
from apps.privacy.people import drop_people_without_messages
from apps.privacy.removal import drop_chat

MESSAGES_AT_ONCE = 2000
SECONDS_IN_A_REQUEST = 2
SECONDS_IN_A_JOB = 60


def delete_import(*, upload: Import) -> None:
    """Hide the import at once and erase it, on any plan. A job finishes what takes more than a few seconds."""
    with transaction.atomic():
        enqueue(ERASE_IMPORT, upload.id, upload.workspace_id, delay=2 * SECONDS_IN_A_REQUEST)
        Import.objects.filter(id=upload.id).update(deleted=True, file=None)
        Dialog.objects.filter(part__upload=upload).update(chosen=False, part=None, last_id=0)
    _erase_for(SECONDS_IN_A_REQUEST, upload)


def erase_import(lease: Lease) -> bool:
    upload = Import.objects.filter(id=lease.subject, deleted=True).first()
    return bool(upload and _erase_for(SECONDS_IN_A_JOB, upload))


def _erase_for(seconds: float, upload: Import) -> bool:
    """Erase the import's data for about `seconds`. Return whether more remains."""
    end = time.monotonic() + seconds
    while part := Part.objects.filter(upload=upload, chat__isnull=False).select_related("chat__bot").first():
        if time.monotonic() > end:
            return True
        assert part.chat
        with suppress(Outdated), locked(part.chat) as locked_chat:
            _erase_some(part, locked_chat)
    with transaction.atomic():
        if Import.objects.filter(id=upload.id).select_for_update().values_list("id"):
            _erase_knowledge(upload)
            purge(Import.objects.filter(id=upload.id))
    return False


def _erase_some(part: Part, chat: LockedChat) -> None:
    ours = Span.objects.filter(part=part)
    if (first := ours.order_by("first").values_list("first", flat=True).first()) is None:
        _leave(part, chat)
        return
    window = range(first, first + MESSAGES_AT_ONCE)
    others = Span.objects.filter(part__chat=chat, part__upload__deleted=False)
    if seqs := _held_by(ours, window) - _held_by(others, window):
        messages = Message.objects.filter(chat=chat, seq__in=seqs)
        people = set(messages.exclude(person=None).values_list("person", flat=True))
        remove_imported(chat, seqs)
        drop_silent_speakers(chat, people)
        drop_people_without_messages(people)
    ours.filter(last__lt=window.stop).delete()
    ours.filter(first__lt=window.stop).update(first=window.stop)


def _held_by(spans: QuerySet[Span], window: range) -> set[int]:
    ends: Iterable[tuple[int, int]] = spans.filter(first__lt=window.stop, last__gte=window.start).values_list(
        "first", "last"
    )
    return {seq for first, last in ends for seq in range(max(first, window.start), min(last + 1, window.stop))}


def _leave(part: Part, chat: Chat) -> None:
    """Delete an emptied part, and its chat too if that has no messages or parts left and nobody has used it."""
    purge(Part.objects.filter(id=part.id))
    latest = Message.objects.filter(chat=chat).order_by("-seq").values_list("sent_at", flat=True).first()
    if latest and chat.is_import:
        Chat.objects.filter(id=chat.id).update(last_message_at=latest)
    elif not (latest or Part.objects.filter(chat=chat).exists()) and (chat.is_import or chat.dormant):
        drop_chat(chat=chat, for_good=False)


def _erase_knowledge(upload: Import) -> None:
    others = Holding.objects.filter(digest=OuterRef("digest"), upload__deleted=False)
    alone = list(
        Holding.objects.filter(~Exists(others), upload=upload).values_list("rule", "passage", "passage__document")
    )
    purge(Rule.objects.filter(id__in=[rule for rule, _, _ in alone if rule]))
    purge(Passage.objects.filter(id__in=[passage for _, passage, _ in alone if passage]))
    documents = Document.objects.filter(id__in={document for _, _, document in alone if document})
    emptied = documents.filter(~Exists(Passage.objects.filter(document=OuterRef("id"))))
    purge(Document.objects.filter(id__in=list(emptied.values_list("id", flat=True))))
