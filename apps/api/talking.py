"""POST bots/{id}/messages/"""

from contextlib import ExitStack
from typing import Any
from uuid import UUID

from django import db
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ParseError, Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.apps import HTTP
from apps.api.base import Plain, WorkspaceView, route
from apps.api.extras import ButtonSerializer, SentFileSerializer, buttons_of
from apps.assistant import notices
from apps.assistant.limits import limit_hit_by
from apps.assistant.sessions import LONGEST_MESSAGE, post_message, wait_for_reply, whole_answer
from apps.bots.models import Bot
from apps.chats.intake import Address
from apps.chats.models import Message
from apps.core.database import outage_behind
from apps.core.shares import ShareUsedUp
from apps.core.web import shares
from apps.knowledge.sending import files_of, sendable_of

WAIT_SECONDS = 55
LONGEST_ID = 255


class NewMessageSerializer(Plain):
    session_id = serializers.CharField(max_length=LONGEST_ID)
    text = serializers.CharField(max_length=LONGEST_MESSAGE)
    user_id = serializers.CharField(max_length=LONGEST_ID, required=False, allow_blank=True, allow_null=True)
    metadata = serializers.DictField(required=False, allow_null=True)


class ReplySerializer(Plain):
    chat_id = serializers.UUIDField()
    message_id = serializers.UUIDField()
    reply = serializers.CharField(
        allow_null=True,
        help_text="Null, with 202, after 55 seconds, in a paused chat, or past a limit that the chat was told of.",
    )
    buttons = ButtonSerializer(many=True, required=False, help_text="Present if the reply has any.")
    files = SentFileSerializer(many=True, required=False, help_text="Present if the reply has any.")
    limit = serializers.CharField(required=False, help_text="Present if a limit kept the bot from answering.")


class BotMessages(WorkspaceView):
    @extend_schema(parameters=[OpenApiParameter("Idempotency-Key", location="header")])
    @route("Talk to a bot", takes=NewMessageSerializer, gives={200: ReplySerializer, 202: ReplySerializer})
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.valid(NewMessageSerializer)
        key = request.headers.get("Idempotency-Key", "")
        if len(key) > LONGEST_ID:
            raise ParseError(f"The Idempotency-Key is longer than {LONGEST_ID} characters.")
        with ExitStack() as place:
            try:
                place.enter_context(shares.waiting_callers.take(bot.workspace_id))
            except ShareUsedUp:
                detail = "Too many of this workspace's callers are waiting for replies. The message was not stored."
                raise Throttled(1, detail) from None
            message = post_message(
                bot=bot,
                address=Address(HTTP, values["session_id"]),
                text=values["text"],
                user_id=values.get("user_id") or "",
                metadata=values.get("metadata"),
                idempotency_key=key,
            )
            body = {"chat_id": message.chat_id, "message_id": message.id, **_outcome_of(message)}
        return Response(body, 202 if body["reply"] is None else 200)


def _outcome_of(message: Message) -> dict[str, Any]:
    try:
        reply = wait_for_reply(message, WAIT_SECONDS)
        limit = limit_hit_by(message, reply)
        outcome = _answer_in(message, reply) if reply else {"reply": None}
        return outcome | ({"limit": limit} if limit else {})
    except db.Error as error:
        if not outage_behind(error):
            raise
        return {"reply": None}  # The message is stored, and a 503 would make the caller send it again.


def _answer_in(message: Message, reply: Message) -> dict[str, Any]:
    """A file that failed, or has been deleted since, is said in the text, which is all that some callers show."""
    texts = [whole_answer(message, reply)]
    if files := files_of([reply]).get(reply.id, []):
        bot = reply.chat.bot
        sendable = set(sendable_of(bot.id).values_list("id", flat=True))
        for file in files:
            file.failed |= file.document_id not in sendable
        texts += [notices.file_not_sent(file.name, bot.language) for file in files if file.failed]
    extras = {"buttons": buttons_of(reply), "files": SentFileSerializer(files, many=True).data}
    return {"reply": "\n\n".join(texts)} | {name: some for name, some in extras.items() if some}
