"""Sending a message to a bot, and fetching its reply."""

from contextlib import ExitStack
from datetime import datetime
from typing import Any
from uuid import UUID

from django import db
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ParseError, Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.apps import HTTP
from apps.api.base import Plain, WorkspaceView, route
from apps.api.extras import ButtonSerializer, SentFileSerializer, buttons_with
from apps.assistant import notices
from apps.assistant.call_options import OPTIONS
from apps.assistant.limits import limit_hit_by
from apps.assistant.sessions import (
    LONGEST_MESSAGE,
    post_message,
    record_message,
    replies_to,
    wait_for_reply,
    whole_answer,
)
from apps.bots.models import Bot
from apps.chats.intake import NO_REPLY, Address
from apps.chats.models import Message
from apps.core.database import outage_behind
from apps.core.shares import ShareUsedUp
from apps.core.web import shares
from apps.knowledge.sending import files_of, sendable_of

WAIT_SECONDS = 55
LONGEST_ID = 255


class MomentField(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        return value  # One without an offset is in the chat's zone, which is not known yet.


class NewMessageSerializer(Plain):
    session_id = serializers.CharField(max_length=LONGEST_ID)
    text = serializers.CharField(max_length=LONGEST_MESSAGE)
    user_id = serializers.CharField(max_length=LONGEST_ID, required=False, allow_blank=True, allow_null=True)
    metadata = serializers.DictField(required=False, allow_null=True)
    reply = serializers.BooleanField(default=True, help_text="With false, it is remembered, and not answered or run.")
    sent_at = MomentField(
        required=False,
        allow_null=True,
        help_text="With `reply: false`, when it was said. In the chat's time zone, unless it has an offset.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["reply"] and attrs.get("sent_at"):
            raise serializers.ValidationError({"sent_at": "It needs `reply: false`. What is answered is said now."})
        if OPTIONS in (attrs.get("metadata") or ()):
            raise serializers.ValidationError({"metadata": f"The name `{OPTIONS}` is reserved."})
        return attrs


class ReplySerializer(Plain):
    chat_id = serializers.UUIDField()
    message_id = serializers.UUIDField()
    reply = serializers.CharField(
        allow_null=True,
        help_text="Null, with 202: with `reply: false`, after 55 seconds, in a paused chat, or past a known limit.",
    )
    buttons = ButtonSerializer(many=True, required=False, help_text="Present if the reply has any.")
    files = SentFileSerializer(many=True, required=False, help_text="Present if the reply has any.")
    limit = serializers.CharField(required=False, help_text="Present if a limit kept the bot from answering.")


class BotMessages(WorkspaceView):
    is_talking = True

    @extend_schema(parameters=[OpenApiParameter("Idempotency-Key", location="header")])
    @route("Talk to a bot", takes=NewMessageSerializer, gives={200: ReplySerializer, 202: ReplySerializer})
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.valid(NewMessageSerializer)
        key = request.headers.get("Idempotency-Key", "")
        if len(key) > LONGEST_ID:
            raise ParseError(f"The Idempotency-Key is longer than {LONGEST_ID} characters.")
        given = {
            "bot": bot,
            "address": Address(HTTP, values["session_id"]),
            "text": values["text"],
            "user_id": values.get("user_id") or "",
            "metadata": values.get("metadata"),
            "idempotency_key": key,
        }
        if not values["reply"]:
            return _response(record_message(**given, sent_at=values.get("sent_at")), {"reply": None})
        with ExitStack() as place:
            take_a_place_to_wait(place, bot)
            message = post_message(**given)
            return _response(message, _outcome_of(message, WAIT_SECONDS))


class MessageReply(WorkspaceView):
    is_talking = True

    @route("Fetch the reply to a message", gives={200: ReplySerializer, 202: ReplySerializer})
    def get(self, request: Request, message_id: UUID) -> Response:
        sent = Message.objects.filter(role=Message.Role.USER, withheld=False)
        message = get_object_or_404(sent.filter(chat__channel=HTTP) if self.key.talking_only else sent, id=message_id)
        if replies_to(message).values_list("withheld", flat=True).first():
            raise Http404
        return _response(message, {"reply": None} if message.remark == NO_REPLY else _outcome_of(message, 0))


def take_a_place_to_wait(held: ExitStack, bot: Bot) -> None:
    try:
        held.enter_context(shares.waiting_callers.take(bot.workspace_id))
    except ShareUsedUp:
        detail = "Too many of this workspace's callers are waiting for replies. The message was not stored."
        raise Throttled(1, detail) from None


def _response(message: Message, outcome: dict[str, Any]) -> Response:
    body = {"chat_id": message.chat_id, "message_id": message.id, **outcome}
    return Response(body, 202 if body["reply"] is None else 200)


def _outcome_of(message: Message, seconds: float) -> dict[str, Any]:
    try:
        reply = wait_for_reply(message, seconds)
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
    extras = {"buttons": buttons_with(reply), "files": SentFileSerializer(files, many=True).data}
    return {"reply": "\n\n".join(texts)} | {name: some for name, some in extras.items() if some}
