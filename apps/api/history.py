"""A chat's past: the versions of its memory, its diary and its summaries."""

from datetime import date
from typing import Any
from uuid import UUID

from django.core.validators import MinValueValidator
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import LARGEST_NUMBER, Plain, WorkspaceView, route
from apps.api.memory import MemorySerializer, SeenSerializer, memory_of
from apps.api.spreadsheets import CSV, CsvView, DelimiterSerializer
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.memory.diary import diary_of, last_day_of
from apps.memory.diary_csv import diaries_csv, diary_csv
from apps.memory.editing import roll_back
from apps.memory.history import steps_of, versions_of
from apps.memory.models import Summary, Version


class ChangeSerializer(Plain):
    label = serializers.CharField()  # type: ignore[assignment]
    subject = serializers.CharField(source="about")
    day = serializers.DateField(allow_null=True)
    old = serializers.CharField(help_text="Empty for a new entry.")
    new = serializers.CharField(help_text="Empty for a removed entry.")
    source_seqs = serializers.ListField(child=serializers.IntegerField())
    expired_seqs = serializers.ListField(child=serializers.IntegerField(), help_text="Those that have expired.")


class MemoryVersionSerializer(Plain):
    number = serializers.IntegerField(source="version.number")
    author = serializers.ChoiceField(Version.Author.values, source="version.author")
    member = serializers.UUIDField(source="version.member_id", allow_null=True)
    restores = serializers.IntegerField(source="version.restores", allow_null=True)
    created_at = serializers.DateTimeField(source="version.created_at")
    changes = ChangeSerializer(many=True)


class RollbackSerializer(SeenSerializer):
    to = serializers.IntegerField(min_value=0, max_value=LARGEST_NUMBER, help_text="0 is the empty memory.")


class SummarySerializer(serializers.ModelSerializer[Summary]):
    class Meta:
        model = Summary
        fields = ["id", "thread", "through_seq", "known", "discussing", "created_at"]


class DiaryQuerySerializer(Plain):
    until = serializers.DateField(
        required=False, validators=[MinValueValidator(date(1970, 1, 1))], help_text="The latest entry's day by default."
    )
    days = serializers.IntegerField(min_value=1, max_value=366, default=30)


class SeriesSerializer(Plain):
    field_id = serializers.UUIDField(source="field.id")
    label = serializers.CharField(source="field.label")  # type: ignore[assignment]
    subject = serializers.CharField(source="subject.label", allow_null=True)
    values = serializers.ListField(child=serializers.CharField())
    numbers = serializers.ListField(child=serializers.FloatField(allow_null=True))


class DiarySerializer(Plain):
    days = serializers.ListField(child=serializers.DateField())
    series = SeriesSerializer(many=True, help_text="Each has one value and one number for each of the days.")
    earlier = serializers.DateField(allow_null=True, help_text="The latest day before these that has an entry.")


class MemoryVersions(WorkspaceView):
    @route("List the versions of a chat's memory, each with its changes", lists=MemoryVersionSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        return self.page(
            versions_of(chat), MemoryVersionSerializer, by="number", each=lambda rows: steps_of(chat, rows)
        )


class Rollback(WorkspaceView):
    @route("Roll a chat's memory back, as a new version", takes=RollbackSerializer, gives=MemorySerializer)
    def post(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        roll_back(chat=chat, by=self.member, **self.valid(RollbackSerializer))
        return memory_of(chat)


class Diary(WorkspaceView):
    @route("Read a chat's daily fields, day by day", query=DiaryQuerySerializer, gives=DiarySerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        span: dict[str, Any] = {"until": last_day_of(chat)} | self.query(DiaryQuerySerializer)
        return Response(DiarySerializer(diary_of(chat, **span)).data)


class DiaryCsv(CsvView):
    @route("Export a chat's whole diary", query=DelimiterSerializer, gives=CSV)
    def get(self, request: Request, chat_id: UUID) -> HttpResponseBase:
        return diary_csv(get_object_or_404(Chat, id=chat_id), **self.query(DelimiterSerializer))


class DiariesCsv(CsvView):
    @route("Export the diaries of all a bot's chats", query=DelimiterSerializer, gives=CSV)
    def get(self, request: Request, bot_id: UUID) -> HttpResponseBase:
        return diaries_csv(get_object_or_404(Bot, id=bot_id), **self.query(DelimiterSerializer))


class Summaries(WorkspaceView):
    @route("List a chat's summaries", lists=SummarySerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        summaries = Summary.objects.filter(chat=get_object_or_404(Chat, id=chat_id))
        return self.page(summaries, SummarySerializer, by="through_seq")
