"""Sending a reply's picture or file to Telegram."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django import db
from django.utils import timezone

from apps.assistant import notices
from apps.bots.endings import Success
from apps.bots.models import Problem
from apps.bots.problems import report, succeeded
from apps.chats.channels import SendError, Unreachable
from apps.chats.models import Chat, Message
from apps.core.files import FileIsGone, StorageIsDown, on_disk
from apps.core.uploads import MEGABYTE
from apps.knowledge.models import Document, SentFile
from apps.knowledge.sending import sendable_of
from apps.telegram.client import Client
from apps.telegram.models import Connection, UploadedFile
from apps.telegram.refusals import Refused

LARGEST_PHOTO = 10 * MEGABYTE
PATIENCE = timedelta(minutes=2)  # The chat's later replies wait behind a file that is being retried.


class FileSender:
    """`params` say where the file goes."""

    def __init__(self, client: Client, chat: Chat, params: dict[str, Any]) -> None:
        self._client, self._chat, self._params = client, chat, params

    def send(self, file: SentFile, reply: Message) -> str:
        """Sends the file, or else a notice in its place. Returns the message's id."""
        cause, detail = "file_withdrawn", ""
        if not file.failed and (document := self._still_sendable(file)):
            try:
                message_id = self._send(document)
            except FileIsGone:
                cause = "file_gone"
            except (Unreachable, StorageIsDown) as error:
                if timezone.now() - reply.sent_at < PATIENCE:
                    raise (error if isinstance(error, SendError) else Unreachable("file_not_sent")) from None
                cause, detail = "file_not_sent", error.detail
            except Refused as error:
                cause = "file_no_rights" if error.cause == "telegram_no_rights" else "file_not_sent"
                detail = error.detail
            else:
                with suppress(db.Error):  # An error here would have the file sent again.
                    succeeded(self._chat.bot, Success.FILE_SENT, chat_id=self._chat.id, about=[file.name])
                return message_id
        text = notices.file_not_sent(file.name, self._chat.bot.language)
        sent = self._client.call("sendMessage", text=text, **self._params)
        if not file.failed:
            with suppress(db.Error):  # An error here would have the notice sent again.
                SentFile.objects.filter(id=file.id).update(failed=True)
                detail, about = f"{file.name} {detail}".strip(), file.name if cause == "file_gone" else None
                report(self._chat.bot, Problem.Area.REPLY, cause, detail, chat_id=self._chat.id, about=about)
        return str(sent["message_id"])

    def _still_sendable(self, file: SentFile) -> Document | None:
        sendable = sendable_of(self._chat.bot_id).select_related("file")
        return sendable.filter(id=file.document_id).first() if file.document_id else None

    def _send(self, document: Document) -> str:
        known = UploadedFile.objects.filter(document=document).values_list("kind", "file_id").first()
        if known:
            with suppress(Refused):  # Telegram may forget a file's id, so the file is uploaded again.
                sent = self._client.call(f"send{known[0].title()}", **{known[0]: known[1]}, **self._params)
                return str(sent["message_id"])
        if not (document.is_picture and document.size <= LARGEST_PHOTO):
            return self._upload(document, "document")
        try:
            return self._upload(document, "photo")
        except Refused as error:
            # A group that forbids photos says nothing about the picture, which other chats should still get as one.
            return self._upload(document, "document", keep=error.cause != "telegram_no_rights")

    def _upload(self, document: Document, kind: str, *, keep: bool = True) -> str:
        assert document.file
        # Otherwise Telegram turns a WebP picture into a sticker.
        as_it_is = {"disable_content_type_detection": True} if kind == "document" else {}
        with on_disk(document.file) as path, path.open("rb") as content:
            sent = self._client.upload(kind, document.name, content, **as_it_is, **self._params)
        stored = sent[kind][-1] if kind == "photo" else sent.get(kind)
        if stored and keep:
            self._keep(document, kind, stored["file_id"])
        return str(sent["message_id"])

    def _keep(self, document: Document, kind: str, file_id: str) -> None:
        # The file has been sent, so nothing may fail now, although the document may just have been deleted.
        with suppress(db.Error, Connection.DoesNotExist):
            values = {"connection": Connection.objects.get(bot=document.bot_id), "kind": kind, "file_id": file_id}
            UploadedFile.objects.update_or_create(
                workspace_id=document.workspace_id, document=document, defaults=values
            )
