"""What the page shows of a visitor's dialog. Formatting goes as spans over plain text, so the page parses no HTML."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.assistant import notices
from apps.chats.buttons import pressable_in
from apps.chats.intake import chats_at
from apps.chats.models import Chat, IdempotencyKey, Message
from apps.chats.polled import draft_of
from apps.core.encryption import digest_of
from apps.core.markdown.layout import lay_out
from apps.knowledge.models import Document, SentFile
from apps.knowledge.sending import files_of, sendable_of
from apps.webchat.visitors import Visitor, place_of

PAGE_SIZE = 50


@dataclass(frozen=True)
class Dialog:
    """One thread of a chat. The other threads of a linked chat are Telegram's, and never reach the browser."""

    chat: Chat
    thread: str

    @property
    def messages(self) -> QuerySet[Message]:
        mine = Message.objects.filter(chat=self.chat, thread=self.thread, withheld=False)
        return mine.exclude(kind=Message.Kind.TRIGGER)


def dialog_of(visitor: Visitor) -> Dialog | None:
    address = place_of(visitor)[0]
    chat = chats_at(visitor.bot, address).select_related("bot").first()
    return Dialog(chat, address.thread) if chat else None


def progress_of(dialog: Dialog | None) -> dict[str, Any]:
    """`stamp` changes with whatever the page shows, and `era` when what it has already shown is void."""
    if dialog is None:
        return {"era": "", "stamp": "empty", "busy": False, "with_a_person": False, "draft": None}
    chat = dialog.chat
    waiting = dialog.messages.filter(seq__gt=chat.answered_seq, addressed=True)
    busy = (waiting.filter(kind=Message.Kind.COMMAND) if chat.paused else waiting).exists()
    era = digest_of(f"{chat.id} {dialog.thread} {chat.epoch}")[:16]
    draft = draft_of(chat, dialog.thread) if busy else ""
    return {
        "era": era,
        "stamp": digest_of(f"{era} {chat.last_seq} {busy} {chat.paused}")[:16],
        "busy": busy,
        "with_a_person": chat.paused,
        "draft": _formatted(draft) if draft else None,
    }


def page_without_dialog(visitor: Visitor, last_key: str) -> dict[str, Any]:
    """Empty, unless their last message erased a linked chat. That ended the link before they saw the answer."""
    erasing = {"message__kind": Message.Kind.COMMAND, "message__person": None}
    keys = IdempotencyKey.objects.filter(bot=visitor.bot, key=visitor.stored_key(last_key), **erasing)
    answers: list[Message] = []
    if last_key and (command := keys.values_list("message__chat", "message__seq").first()):
        answers += Message.objects.filter(chat=command[0], answers_seq=command[1], kind=Message.Kind.NOTICE)
    return {"messages": [_shown(answer, []) | {"files": []} for answer in answers], "has_earlier": False}


def page_of(dialog: Dialog, before: int | None = None) -> dict[str, Any]:
    messages = dialog.messages.filter(seq__lt=before) if before else dialog.messages
    latest = list(messages.order_by("-seq")[: PAGE_SIZE + 1])
    shown = latest[:PAGE_SIZE][::-1]
    files, pressable = files_of(shown), {} if before else pressable_in(shown)
    documents = sendable_of(dialog.chat.bot_id).in_bulk({one.document_id for some in files.values() for one in some})
    return {
        "messages": [
            _shown(message, pressable.get(message.id, []))
            | {"files": [_file(one, documents, dialog.chat.bot.language) for one in files.get(message.id, ())]}
            for message in shown
        ],
        "has_earlier": len(latest) > PAGE_SIZE,
    }


def document_sent_in(dialog: Dialog, document_id: UUID) -> Document | None:
    was_sent = SentFile.objects.filter(message__in=dialog.messages, document_id=document_id, failed=False).exists()
    return sendable_of(dialog.chat.bot_id).filter(id=document_id).first() if was_sent else None


def _shown(message: Message, answers_left: list[int]) -> dict[str, Any]:
    author = "visitor" if message.role == Message.Role.USER else "person" if message.operator else "bot"
    # Notices, fixed texts and people's messages carry people's own text, which must not be read as Markdown.
    is_markdown = author == "bot" and message.kind == Message.Kind.DIALOG and not message.is_fixed_text
    return {
        "id": message.id,
        "seq": message.seq,
        "author": author,
        "sent_at": message.sent_at,
        **(_formatted(message.text) if is_markdown else {"text": message.text, "spans": []}),
        "buttons": [
            {"label": label, "enabled": bool(command) or position in answers_left}
            for position, (label, command) in enumerate(message.buttons or ())
        ],
    }


def _formatted(markdown: str) -> dict[str, Any]:
    formatted = lay_out(markdown)
    return {"text": formatted.text, "spans": [[one.kind, one.start, one.end, one.detail] for one in formatted.spans]}


def _file(file: SentFile, documents: dict[UUID | None, Document], language: str) -> dict[str, Any]:
    if file.failed or (document := documents.get(file.document_id)) is None:
        return {"notice": notices.file_not_sent(file.name, language)}
    return {"id": document.id, "name": document.name, "size": document.size, "is_picture": document.is_picture}
