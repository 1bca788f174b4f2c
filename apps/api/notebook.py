"""Notes, the failure log, and the vault."""

from uuid import UUID

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import ChatQuerySerializer, Plain, WorkspaceView, route, seen_version, source_expired
from apps.assistant.vault.archive import vault_of
from apps.bots.models import Bot
from apps.notebook.failure_log import count_by_reason
from apps.notebook.models import LONGEST_TITLE, FailureLogEntry, Note, NoteVersion
from apps.notebook.notes import delete_note, edit_note, versions_of


class NoteSerializer(serializers.ModelSerializer[Note]):
    chat_id = serializers.UUIDField()
    message_id = serializers.UUIDField(source="source_id", help_text="What asked for it.")
    message_expired = source_expired()

    class Meta:
        model = Note
        fields = [
            *("id", "chat_id", "message_id", "message_expired"),
            *("title", "text", "version", "created_at", "updated_at"),
        ]


class NoteEditSerializer(Plain):
    title = serializers.CharField(required=False, max_length=LONGEST_TITLE)
    text = serializers.CharField(required=False, help_text="Markdown.")
    seen_version = seen_version("the note")


class NoteVersionSerializer(serializers.ModelSerializer[NoteVersion]):
    message_id = serializers.UUIDField(source="source_id", allow_null=True, help_text="Null for a member's edit.")
    message_expired = source_expired()

    class Meta:
        model = NoteVersion
        fields = ["number", "title", "text", "message_id", "message_expired", "created_at"]


class SetbackSerializer(serializers.ModelSerializer[FailureLogEntry]):
    chat_id = serializers.UUIDField()
    message_id = serializers.UUIDField(source="source_id")
    message_expired = source_expired()

    class Meta:
        model = FailureLogEntry
        fields = ["id", "chat_id", "message_id", "message_expired", "what", "day", "reason", "why", "created_at"]


class ReasonCountSerializer(Plain):
    reason = serializers.CharField()
    count = serializers.IntegerField()


class BotNotes(WorkspaceView):
    @route("List the notes of a bot's chats", lists=NoteSerializer, query=ChatQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        notes = Note.objects.filter(bot=get_object_or_404(Bot, id=bot_id)).select_related("source")
        return self.page(self.of_the_chat(notes), NoteSerializer, by="created_at")


class OneNote(WorkspaceView):
    @route("Read a note", gives=NoteSerializer)
    def get(self, request: Request, note_id: UUID) -> Response:
        return Response(NoteSerializer(get_object_or_404(Note, id=note_id)).data)

    @route("Change a note, as a new version", takes=NoteEditSerializer, gives=NoteSerializer)
    def patch(self, request: Request, note_id: UUID) -> Response:
        note = get_object_or_404(Note, id=note_id)
        return Response(NoteSerializer(edit_note(note=note, by=self.member, **self.valid(NoteEditSerializer))).data)

    @route("Delete a note with its versions")
    def delete(self, request: Request, note_id: UUID) -> Response:
        delete_note(note=get_object_or_404(Note, id=note_id))
        return Response(status=204)


class NoteVersions(WorkspaceView):
    @route("List a note's versions, the latest first", lists=NoteVersionSerializer)
    def get(self, request: Request, note_id: UUID) -> Response:
        return self.page(versions_of(get_object_or_404(Note, id=note_id)), NoteVersionSerializer, by="-number")


class Vault(WorkspaceView):
    @route("Download the Obsidian vault", gives={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, bot_id: UUID) -> FileResponse:
        return vault_of(get_object_or_404(Bot, id=bot_id))


class FailureLog(WorkspaceView):
    @route("List the failure log", lists=SetbackSerializer, query=ChatQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        log = FailureLogEntry.objects.filter(bot=get_object_or_404(Bot, id=bot_id)).select_related("source")
        return self.page(self.of_the_chat(log), SetbackSerializer, by="created_at")


class FailureReasons(WorkspaceView):
    @route("Count the failure log by reason", lists=ReasonCountSerializer, query=ChatQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        log = self.of_the_chat(FailureLogEntry.objects.filter(bot=get_object_or_404(Bot, id=bot_id)))
        return Response({"results": ReasonCountSerializer(count_by_reason(log), many=True).data, "next": None})


class OneFailure(WorkspaceView):
    @route("Delete a line of the failure log")
    def delete(self, request: Request, setback_id: UUID) -> Response:
        get_object_or_404(FailureLogEntry, id=setback_id).delete()
        return Response(status=204)
