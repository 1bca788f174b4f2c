from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import WorkspaceView, route
from apps.attention.alerts import alerts_of, create_alert, delete_alert, edit_alert, with_headings
from apps.attention.models import Alert
from apps.bots.models import Bot


class AlertFieldsSerializer(serializers.ModelSerializer[Alert]):
    class Meta:
        model = Alert
        fields = ["title", "condition", "field", "test", "value"]


class AlertSerializer(serializers.ModelSerializer[Alert]):
    field_removed = serializers.BooleanField(help_text="The memory prompt has lost its field, so it cannot fire.")

    class Meta:
        model = Alert
        fields = ["id", *AlertFieldsSerializer.Meta.fields, "field_removed", "created_at"]


def _shown(alert: Alert, status: int = 200) -> Response:
    return Response(AlertSerializer(with_headings(alert.bot, [alert])[0]).data, status)


class BotAlerts(WorkspaceView):
    @route("List a bot's alerts", lists=AlertSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return self.page(alerts_of(bot), AlertSerializer, by="created_at", each=lambda some: with_headings(bot, some))

    @route("Add an alert", takes=AlertFieldsSerializer, gives=AlertSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        return _shown(
            create_alert(bot=get_object_or_404(Bot, id=bot_id), values=self.valid(AlertFieldsSerializer)), 201
        )


class OneAlert(WorkspaceView):
    @route("Read an alert", gives=AlertSerializer)
    def get(self, request: Request, alert_id: UUID) -> Response:
        return _shown(get_object_or_404(Alert, id=alert_id))

    @route("Change an alert", takes=AlertFieldsSerializer, gives=AlertSerializer)
    def patch(self, request: Request, alert_id: UUID) -> Response:
        alert = get_object_or_404(Alert, id=alert_id)
        return _shown(edit_alert(alert=alert, values=self.valid(AlertFieldsSerializer, partial=True)))

    @route("Delete an alert")
    def delete(self, request: Request, alert_id: UUID) -> Response:
        delete_alert(alert=get_object_or_404(Alert, id=alert_id))
        return Response(status=204)
