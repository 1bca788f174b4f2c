from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import WorkspaceView, route
from apps.api.uploading import UploadSerializer, UploadView
from apps.bots.models import Bot
from apps.imports.models import Import
from apps.imports.running import LARGEST, TooLarge, start_import


class ImportSerializer(serializers.ModelSerializer[Import]):
    error = serializers.CharField(source="explanation", help_text="Empty unless it failed.")
    code = serializers.CharField(source="cause", help_text="Of the error.")

    class Meta:
        model = Import
        fields = ["id", "name", "status", "percent", "error", "code", "chats", "messages", "created_at"]


class BotImports(UploadView):
    @route("List a bot's imports", lists=ImportSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(
            Import.objects.filter(bot=get_object_or_404(Bot, id=bot_id)), ImportSerializer, by="created_at"
        )

    @route(
        "Import a result.json from Telegram Desktop, confirming that its participants consent",
        takes=UploadSerializer,
        gives=ImportSerializer,
        status=201,
    )
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return Response(
            ImportSerializer(start_import(bot=bot, by=self.member, **self.uploaded(LARGEST, TooLarge()))).data, 201
        )


class OneImport(WorkspaceView):
    @route("See how far an import has got", gives=ImportSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        return Response(ImportSerializer(get_object_or_404(Import, id=import_id)).data)
