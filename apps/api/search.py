import json
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PAGE_SIZE, Plain, WorkspaceView, route
from apps.api.chats import MessageSerializer
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.core.text import clean_json
from apps.search.embedding import progress_of
from apps.search.messages import Filters, is_still_indexing, search_messages
from apps.search.models import Sentiment
from apps.search.question import Question
from apps.search.tagging import tag_earlier


class SearchSerializer(Plain):
    q = serializers.CharField(
        max_length=LONGEST_MESSAGE, default="", allow_blank=True, help_text="Without it, the latest messages."
    )
    limit = serializers.IntegerField(min_value=1, max_value=PAGE_SIZE, default=20)
    since = serializers.DateField(required=False, help_text="In the chat's time zone.")
    until = serializers.DateField(required=False, help_text="That day included.")
    role = serializers.ChoiceField(Message.Role.values, required=False)
    user_id = serializers.CharField(required=False)
    metadata = serializers.CharField(required=False, help_text="A JSON object that a message's metadata must contain.")
    topic = serializers.CharField(required=False)
    sentiment = serializers.ChoiceField(Sentiment.values, required=False)

    def validate_metadata(self, text: str) -> tuple[dict[str, Any]]:
        try:
            json.dumps(given := clean_json(json.loads(text)), allow_nan=False)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise serializers.ValidationError('Give a JSON object, such as {"order": 17}.')
        return (given,)


class HitSerializer(MessageSerializer):
    topic = serializers.CharField()
    sentiment = serializers.CharField()

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "topic", "sentiment"]


class HitPageSerializer(Plain):
    results = HitSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    indexing = serializers.BooleanField(help_text="Later messages are not searched yet. Ask again in a minute.")


class TaggingSerializer(Plain):
    messages = serializers.IntegerField(help_text="How many will be tagged.")


class EmbeddingsSerializer(Plain):
    model = serializers.CharField(help_text="Empty if embeddings are switched off.")
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    held_back = serializers.BooleanField(help_text="The rest waits, because the month's tokens are running low.")


class ChatSearch(WorkspaceView):
    @route("Search a chat's messages, the best first", gives=HitPageSerializer, query=SearchSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat.objects.select_related("bot", "workspace"), id=chat_id)
        query = self.query(SearchSerializer)
        question, limit = Question(query.pop("q"), chat.bot, chat, entitlements_of(chat.workspace)), query.pop("limit")
        hits = search_messages(chat, question, Filters(**query), limit)
        return Response(HitPageSerializer({"results": hits, "next": None, "indexing": is_still_indexing(chat)}).data)


class ChatTagging(WorkspaceView):
    @route("Tag a chat's earlier messages", gives=TaggingSerializer, status=202)
    def post(self, request: Request, chat_id: UUID) -> Response:
        return Response({"messages": tag_earlier(chat=get_object_or_404(Chat, id=chat_id))}, 202)


class Embeddings(WorkspaceView):
    @route("See how many of a bot's texts can be found by meaning", gives=EmbeddingsSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return Response(EmbeddingsSerializer(progress_of(bot, entitlements_of(bot.workspace))).data)
