from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import WorkspaceView
from apps.chats.models import Chat
from apps.memory.editing import replace_memory
from apps.memory.inspection import inspect_memory


class MemoryTextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)


class ChatMemory(WorkspaceView):
    def get(self, request: Request, chat_id: UUID) -> Response:
        memory = inspect_memory(get_object_or_404(Chat, id=chat_id))
        entries = [
            {
                "id": row.entry.id,
                "label": row.label,
                "value": row.value,
                "subject": row.about or None,
                "day": row.entry.day,
                "sources": [message.id for message in row.sources],
                "edited_by": row.entry.edited_by_id,
                "updated_at": row.entry.updated_at,
            }
            for row in memory.rows
            if row.entry
        ]
        return Response({"text": memory.text, "version": memory.version, "entries": entries})

    def put(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        replace_memory(chat=chat, text=self.valid(MemoryTextSerializer)["text"], by=self.member)
        return self.get(request, chat_id)
