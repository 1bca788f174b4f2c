"""Chats and their messages, takeover, and what went into a reply."""

from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.api.cards import StatementSerializer
from apps.api.documents import PassageSerializer
from apps.api.extras import ButtonSerializer, MessagesWithFiles, SentFileSerializer, buttons_of
from apps.api.history import SummarySerializer
from apps.api.profiles import TraitSerializer
from apps.api.rules import RuleSerializer
from apps.api.tools import ToolCallSerializer
from apps.assistant.explanation import explain_reply
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.attention.takeover import answer_as_person, set_paused
from apps.bots.models import Bot
from apps.bots.validators import known_time_zone
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Message
from apps.privacy.export import export_chat
from apps.privacy.removal import delete_chat
from apps.schedules.timers import set_zone


class ChatSerializer(serializers.ModelSerializer[Chat]):
    direct_messages_id = serializers.CharField(
        read_only=True, help_text="For a channel's direct messages, the Telegram chat that holds them."
    )

    class Meta:
        model = Chat
        fields = [
            "id",
            "channel",
            "external_id",
            "topic",
            "direct_messages_id",
            "title",
            "is_group",
            "blocked",
            "paused",
            "last_message_at",
            "time_zone",
            "opted_out",
            "came_from",
        ]


class ChatChangeSerializer(Plain):
    paused = serializers.BooleanField(required=False)
    time_zone = serializers.CharField(
        required=False, allow_blank=True, validators=[known_time_zone], help_text="Empty for the bot's."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs:
            raise serializers.ValidationError({"paused": "Give paused or time_zone."})
        return attrs


class MessageSerializer(serializers.ModelSerializer[Message]):
    user_id = serializers.CharField(source="person.external_id", default=None, allow_null=True)
    chat_id = serializers.UUIDField()
    schedule_id = serializers.UUIDField(source="scheduled", allow_null=True)

    class Meta:
        model = Message
        fields = [
            *("id", "chat_id", "external_id", "seq", "role", "kind", "text", "user_id", "operator", "metadata"),
            *("withheld", "expired", "delivery", "sent_at", "attachment", "description", "remark", "schedule_id"),
            *("thread", "forwarded", "forwarded_from", "written_at"),
        ]


class ListedMessageSerializer(MessageSerializer):
    buttons = serializers.SerializerMethodField()
    files = SentFileSerializer(many=True)

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "buttons", "files"]
        list_serializer_class = MessagesWithFiles

    @extend_schema_field(ButtonSerializer(many=True))
    def get_buttons(self, message: Message) -> Any:
        return buttons_of(message)


class AnswerSerializer(Plain):
    text = serializers.CharField(max_length=LONGEST_MESSAGE)


class TraceSerializer(Plain):
    prompt_version = serializers.IntegerField(source="prompts.number", allow_null=True)
    memory_version = serializers.IntegerField(source="trace.memory_version", allow_null=True)
    memory = serializers.CharField(source="memory.text", allow_null=True)
    earlier_days = serializers.CharField(source="memory.earlier_text", allow_null=True)
    diary = serializers.CharField(help_text="The values and figures of the periods that the question named.")
    summary = SummarySerializer(allow_null=True)
    messages = MessageSerializer(many=True)
    profile = TraitSerializer(many=True)
    rules = RuleSerializer(many=True, help_text="As they were worded then.")
    passages = PassageSerializer(many=True)
    recalled = MessageSerializer(many=True)
    cards = StatementSerializer(many=True, help_text="The statements that it was given, as they stand now.")
    tool_calls = ToolCallSerializer(many=True)
    words_only = serializers.BooleanField(
        source="trace.words_only",
        default=False,
        help_text="The embedding provider failed, so no search went by meaning.",
    )
    model = serializers.CharField(source="usage.model", allow_null=True)
    input_tokens = serializers.IntegerField(source="usage.input_tokens", allow_null=True)
    output_tokens = serializers.IntegerField(source="usage.output_tokens", allow_null=True)
    model_seconds = serializers.FloatField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True, help_text="From the question to the stored reply.")


class BotChats(WorkspaceView):
    @route("List a bot's chats", lists=ChatSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        chats = Chat.objects.filter(bot=get_object_or_404(Bot, id=bot_id))
        return self.page(chats.exclude(channel__in=channel_names(is_temporary=True)), ChatSerializer, by="created_at")


class OneChat(WorkspaceView):
    @route("Read a chat", gives=ChatSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        return Response(ChatSerializer(get_object_or_404(Chat, id=chat_id)).data)

    @route("Take a chat over, hand it back, or set its time zone", takes=ChatChangeSerializer, gives=ChatSerializer)
    def patch(self, request: Request, chat_id: UUID) -> Response:
        chat, values = get_object_or_404(Chat, id=chat_id), self.valid(ChatChangeSerializer)
        if "paused" in values and (values["paused"] or not chat.is_import):  # An imported chat reads as not paused.
            set_paused(chat=chat, paused=values["paused"])
        if "time_zone" in values:
            set_zone(chat=chat, name=values["time_zone"])
        return self.get(request, chat_id)

    @route("Erase a chat with its messages and memory")
    def delete(self, request: Request, chat_id: UUID) -> Response:
        delete_chat(chat=get_object_or_404(Chat, id=chat_id), by=self.member)
        return Response(status=204)


class ChatExport(WorkspaceView):
    @route("Export everything that is stored about a chat", gives=OpenApiTypes.OBJECT)
    def get(self, request: Request, chat_id: UUID) -> HttpResponseBase:
        return export_chat(get_object_or_404(Chat, id=chat_id))


class ChatMessages(WorkspaceView):
    @route("List a chat's messages", lists=ListedMessageSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        messages = Message.objects.filter(chat=get_object_or_404(Chat, id=chat_id)).select_related("person")
        return self.page(messages.exclude(kind=Message.Kind.TRIGGER), ListedMessageSerializer, by="seq")

    @route(
        "Answer as a person, in a chat that is taken over", takes=AnswerSerializer, gives=MessageSerializer, status=201
    )
    def post(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        return Response(
            MessageSerializer(answer_as_person(chat=chat, by=self.member, **self.valid(AnswerSerializer))).data, 201
        )


class Trace(WorkspaceView):
    @route("See what went into one of the model's replies", gives=TraceSerializer)
    def get(self, request: Request, message_id: UUID) -> Response:
        return Response(
            TraceSerializer(explain_reply(get_object_or_404(Message, id=message_id, trace__isnull=False))).data
        )
