"""A chat's memory as it is now, and changing it."""

from datetime import date
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route, seen_version
from apps.chats.models import Chat
from apps.memory import editing
from apps.memory.failures import retry_updates, skips_of, update_delay_of
from apps.memory.inspection import Row, inspect_memory
from apps.memory.models import Entry

MOST_SKIPS = 1000


class QuoteSerializer(Plain):
    message_id = serializers.UUIDField()
    text = serializers.CharField()


class EntrySerializer(Plain):
    id = serializers.UUIDField(source="entry.id")
    label = serializers.CharField()  # type: ignore[assignment]
    value = serializers.CharField()
    subject = serializers.SerializerMethodField(help_text="In a group: whom it is about.")
    subject_id = serializers.UUIDField(source="slot.subject", allow_null=True)
    day = serializers.DateField(allow_null=True)
    said_on = serializers.DateField(source="said", allow_null=True, help_text="The day of its latest source or edit.")
    estimated = serializers.BooleanField(source="is_estimate")
    sources = serializers.SerializerMethodField(help_text="Message ids: the latest, if there are very many.")
    source_count = serializers.IntegerField()
    quotes = serializers.SerializerMethodField(help_text="The words that state it, where the model pointed at them.")
    expired_sources = serializers.SerializerMethodField(help_text="Those of them that have expired.")
    pinned = serializers.BooleanField(source="entry.pinned")
    edited_by = serializers.UUIDField(source="entry.edited_by_id", allow_null=True)
    updated_at = serializers.DateTimeField(source="entry.updated_at")

    def get_subject(self, row: Row) -> str | None:
        return row.about or None

    def get_sources(self, row: Row) -> list[UUID]:
        return [message.id for message in row.sources]

    @extend_schema_field(QuoteSerializer(many=True))
    def get_quotes(self, row: Row) -> list[dict[str, Any]]:
        return [{"message_id": message.id, "text": words} for message, words in row.quotes.items()]

    def get_expired_sources(self, row: Row) -> list[UUID]:
        return [message.id for message in row.sources if message.expired]


class MemorySerializer(Plain):
    text = serializers.CharField()
    version = serializers.IntegerField()
    entries = EntrySerializer(source="page", many=True)
    earlier = serializers.DateField(
        source="next_day", allow_null=True, help_text="If earlier days have more entries: the `until` that gives them."
    )


class MemoryQuerySerializer(Plain):
    until = serializers.DateField(required=False, help_text="Only the entries of this day and earlier ones.")


class SeenSerializer(Plain):
    seen_version = seen_version("the memory", source="seen")


class MemoryTextSerializer(SeenSerializer):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)


class EntryChangeSerializer(SeenSerializer):
    value = serializers.CharField(required=False)
    pinned = serializers.BooleanField(required=False)


class NewEntrySerializer(EntryChangeSerializer):
    label = serializers.CharField(help_text="A field's label; any other makes a note.")  # type: ignore[assignment]
    value = serializers.CharField()
    subject_id = serializers.UUIDField(source="subject", required=False, allow_null=True)
    day = serializers.DateField(required=False, allow_null=True, help_text="For a daily field; today by default.")


class SkipSerializer(Plain):
    message_id = serializers.UUIDField()
    code = serializers.CharField(source="cause")
    detail = serializers.CharField(source="explanation")
    retrying = serializers.BooleanField()


class StallSerializer(Plain):
    code = serializers.CharField(source="cause")
    detail = serializers.CharField(source="explanation")


class FailuresSerializer(Plain):
    held_up = StallSerializer(allow_null=True, help_text="What the next update is waiting out.")
    skipped = SkipSerializer(many=True, help_text="The latest 1,000.")
    skip_count = serializers.IntegerField()


def memory_of(chat: Chat, status: int = 200, until: date | None = None) -> Response:
    return Response(MemorySerializer(inspect_memory(chat, until)).data, status)


class ChatMemory(WorkspaceView):
    @route("Read a chat's memory", query=MemoryQuerySerializer, gives=MemorySerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        return memory_of(get_object_or_404(Chat, id=chat_id), **self.query(MemoryQuerySerializer))

    @route("Rewrite a chat's memory as text", takes=MemoryTextSerializer, gives=MemorySerializer)
    def put(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        editing.replace_memory(chat=chat, by=self.member, **self.valid(MemoryTextSerializer))
        return memory_of(chat)


class Entries(WorkspaceView):
    @route(
        "Set a value by its label", takes=NewEntrySerializer, gives=MemorySerializer, reads=EntrySerializer, status=201
    )
    def post(self, request: Request, chat_id: UUID) -> Response:
        chat, values = get_object_or_404(Chat, id=chat_id), self.valid(NewEntrySerializer)
        editing.set_value(chat=chat, by=self.member, **values)
        return memory_of(chat, 201)


class OneEntry(WorkspaceView):
    @route("Edit, pin or unpin an entry", takes=EntryChangeSerializer, gives=MemorySerializer, reads=EntrySerializer)
    def patch(self, request: Request, entry_id: UUID) -> Response:
        entry = get_object_or_404(Entry, id=entry_id)
        editing.edit_entry(entry=entry, by=self.member, **self.valid(EntryChangeSerializer))
        return memory_of(entry.chat)

    @route("Delete an entry", takes=SeenSerializer, query=SeenSerializer, reads=EntrySerializer)
    def delete(self, request: Request, entry_id: UUID) -> Response:
        entry = get_object_or_404(Entry, id=entry_id)
        editing.delete_entry(entry=entry, by=self.member, **self.valid(SeenSerializer) | self.query(SeenSerializer))
        return Response(status=204)


class Failures(WorkspaceView):
    @route("List a chat's failed memory updates", gives=FailuresSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        skips = skips_of(chat)
        failures = {"held_up": update_delay_of(chat), "skipped": skips[:MOST_SKIPS], "skip_count": skips.count()}
        return Response(FailuresSerializer(failures).data)


class Retry(WorkspaceView):
    @route("Try the failed updates again")
    def post(self, request: Request, chat_id: UUID) -> Response:
        retry_updates(chat=get_object_or_404(Chat, id=chat_id))
        return Response(status=204)
