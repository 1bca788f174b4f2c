from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import LARGEST_NUMBER, Plain, WorkspaceView, route
from apps.api.uploading import UploadSerializer, UploadView
from apps.bots.models import Bot
from apps.imports import uploads
from apps.imports.models import Import, Part
from apps.imports.removal import delete_import


class ImportSerializer(serializers.ModelSerializer[Import]):
    kind = serializers.CharField(help_text="chats, sessions, knowledge or sync. Empty until the file has been read.")
    error = serializers.CharField(source="explanation", help_text="Empty unless it failed.")
    code = serializers.CharField(source="cause", help_text="Of the error.")
    awaits_review = serializers.BooleanField()
    confirmed_by = serializers.SerializerMethodField(help_text="The member who confirmed consent.")

    class Meta:
        model = Import
        fields = [
            *("id", "name", "kind", "status", "percent", "error", "code", "chats", "messages", "skipped", "cards"),
            *("erased", "awaits_review", "confirmed_by", "confirmed_at", "created_at"),
        ]

    def get_confirmed_by(self, upload: Import) -> UUID | None:
        return upload.member_id if upload.confirmed_at else None


class ImportedChatSerializer(serializers.ModelSerializer[Part]):
    kind = serializers.CharField(help_text="private, group, channel or session. Empty for HTML.")
    outcome = serializers.CharField(help_text="stored, or occupied: the live chat had other messages. Empty before.")
    chat_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = Part
        fields = [
            "number",
            "external_id",
            "title",
            "kind",
            "messages",
            "first_at",
            "last_at",
            "chat_id",
            "added",
            "outcome",
        ]


class ImportOptionsSerializer(Plain):
    sessions_as = serializers.ChoiceField(Import.SessionsAs.choices, required=False, help_text="Default: http.")
    rows_as = serializers.ChoiceField(Import.RowsAs.choices, required=False, help_text="Default: passages.")
    cards = serializers.BooleanField(default=True, help_text="Read its messages into cards afterwards.")


class ImportUploadSerializer(UploadSerializer, ImportOptionsSerializer):
    review = serializers.BooleanField(default=False, help_text="Only list its chats, and wait to be started.")


class ImportStartSerializer(ImportOptionsSerializer):
    cards = serializers.BooleanField(required=False)
    leave_out = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=LARGEST_NUMBER),
        default=list,
        help_text="Numbers of chats.",
    )


def _import(import_id: UUID) -> Import:
    return get_object_or_404(Import, id=import_id, deleted=False, bot__deleted=False)


class BotImports(UploadView):
    @route("List a bot's imports", lists=ImportSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(uploads.imports_of(get_object_or_404(Bot, id=bot_id)), ImportSerializer, by="created_at")

    @route(
        "Import a Telegram export or a table, confirming that its participants consent",
        takes=ImportUploadSerializer,
        gives=ImportSerializer,
        status=201,
    )
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        values = self.uploaded(uploads.LARGEST, uploads.TooLarge(), ImportUploadSerializer)
        return Response(ImportSerializer(uploads.start_import(bot=bot, by=self.member, **values)).data, 201)


class OneImport(WorkspaceView):
    @route("See how far an import has got", gives=ImportSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        return Response(ImportSerializer(_import(import_id)).data)

    @route("Delete an import with all that came of it")
    def delete(self, request: Request, import_id: UUID) -> Response:
        delete_import(upload=_import(import_id))
        return Response(status=204)


class ImportedChats(WorkspaceView):
    @route("List the chats of an import", lists=ImportedChatSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        return self.page(uploads.parts_of(_import(import_id)), ImportedChatSerializer, by="number")


class ImportStart(WorkspaceView):
    @route(
        "Start a reviewed import, confirming that its participants consent",
        takes=ImportStartSerializer,
        gives=ImportSerializer,
    )
    def post(self, request: Request, import_id: UUID) -> Response:
        uploads.confirm_import(
            upload=(upload := _import(import_id)), by=self.member, **self.valid(ImportStartSerializer)
        )
        return Response(ImportSerializer(upload).data)


class ImportCards(WorkspaceView):
    @route("Make cards of an import that was made without")
    def post(self, request: Request, import_id: UUID) -> Response:
        uploads.make_cards_of(upload=_import(import_id))
        return Response(status=204)
