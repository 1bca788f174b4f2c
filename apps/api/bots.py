from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import WorkspaceView
from apps.bots.models import Bot
from apps.bots.problems import recent_problems
from apps.memory.fields import fields_of
from apps.telegram.setup import connection_of, delete_bot, save_bot


class BotSerializer(serializers.ModelSerializer[Bot]):
    telegram_token = serializers.CharField(write_only=True, required=False, allow_blank=True, allow_null=True)
    daily_fields = serializers.ListField(child=serializers.CharField(), write_only=True, required=False)

    class Meta:
        model = Bot
        fields = [
            *("id", "name", "system_prompt", "memory_prompt", "daily_fields", "greeting", "language", "time_zone"),
            *("model", "temperature", "access", "allowed_user_ids", "telegram_token", "created_at"),
        ]
        read_only_fields = ["id"]

    def to_representation(self, instance: Bot) -> dict[str, Any]:
        connection = connection_of(instance)
        return super().to_representation(instance) | {
            "daily_fields": [field.label for field in fields_of(instance) if field.daily],
            "telegram": connection and {"username": connection.username, "live": connection.is_live},
            "problems": [
                {"area": problem.area, "code": problem.cause, "detail": problem.explanation, "at": problem.at}
                for problem in recent_problems(instance)
            ],
        }


class BotView(WorkspaceView):
    def save(self, bot: Bot | None) -> dict[str, Any]:
        values = self.valid(BotSerializer, partial=bot is not None)
        token = (values.pop("telegram_token") or "") if "telegram_token" in values else None
        daily = values.pop("daily_fields", None)
        saved = save_bot(workspace=self.member.workspace, bot=bot, values=values, daily_fields=daily, token=token)
        return BotSerializer(saved).data


class BotList(BotView):
    def get(self, request: Request) -> Response:
        return self.page(Bot.objects.all(), BotSerializer, by="created_at")

    def post(self, request: Request) -> Response:
        return Response(self.save(None), 201)


class BotDetail(BotView):
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(BotSerializer(get_object_or_404(Bot, id=bot_id)).data)

    def patch(self, request: Request, bot_id: UUID) -> Response:
        return Response(self.save(get_object_or_404(Bot, id=bot_id)))

    def delete(self, request: Request, bot_id: UUID) -> Response:
        delete_bot(bot=get_object_or_404(Bot, id=bot_id))
        return Response(status=204)
