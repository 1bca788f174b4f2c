from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import WorkspaceView
from apps.bots.models import Bot
from apps.chats.models import Chat, Message


class ChatSerializer(serializers.ModelSerializer[Chat]):
    class Meta:
        model = Chat
        fields = ["id", "channel", "external_id", "topic", "title", "is_group", "blocked", "last_message_at"]


class MessageSerializer(serializers.ModelSerializer[Message]):
    user_id = serializers.CharField(source="person.external_id", default=None)

    class Meta:
        model = Message
        fields = ["id", "external_id", "seq", "role", "kind", "text", "user_id", "metadata", "withheld", "sent_at"]


class BotChats(WorkspaceView):
    def get(self, request: Request, bot_id: UUID) -> Response:
        chats = Chat.objects.filter(bot=get_object_or_404(Bot, id=bot_id))
        return self.page(chats, ChatSerializer, by="created_at")


class ChatMessages(WorkspaceView):
    def get(self, request: Request, chat_id: UUID) -> Response:
        messages = Message.objects.filter(chat=get_object_or_404(Chat, id=chat_id)).select_related("person")
        return self.page(messages, MessageSerializer, by="seq")
