from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PagingSerializer, Plain, Role, WorkspaceView, route
from apps.integrations.models.webhooks import CHOOSABLE, Delivery, Webhook
from apps.integrations.webhooks.editing import create_webhook, delete_webhook, edit_webhook, replace_secret, webhooks
from apps.integrations.webhooks.log import log_of, replay, send_test


class WebhookFieldsSerializer(Plain):
    url = serializers.CharField(help_text="Only owners see more of it than its host.")
    events = serializers.ListField(child=serializers.ChoiceField(CHOOSABLE))
    bot_id = serializers.UUIDField(required=False, allow_null=True, help_text="Null for every bot of the workspace.")
    enabled = serializers.BooleanField(required=False, help_text="While it is off, its events wait for 30 days.")


class OutgoingWebhookSerializer(WebhookFieldsSerializer):
    id = serializers.UUIDField()
    cause = serializers.CharField(help_text="Why it is off, unless an owner switched it off.")
    explanation = serializers.CharField()
    failing_since = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()


class WebhookWithSecretSerializer(OutgoingWebhookSerializer):
    secret = serializers.CharField(help_text="It is shown only this once.")


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    id = serializers.UUIDField(help_text="The `webhook-id` header.")
    explanation = serializers.CharField()

    class Meta:
        model = Delivery
        fields = [
            *("id", "type", "bot_id", "state", "attempts", "status", "cause", "explanation"),
            *("created_at", "tried_at", "due_at"),
        ]


class DeliveryQuerySerializer(PagingSerializer):
    state = serializers.ChoiceField(Delivery.State.choices, required=False)


class ReplayedEventsSerializer(Plain):
    count = serializers.IntegerField()


class WebhookView(WorkspaceView):
    writers = Role.OWNER

    def shown(self, webhook: Webhook) -> dict[str, Any]:
        return vars(webhook) | {"url": webhook.url_for(self.member), "explanation": webhook.explanation}


def _webhook(webhook_id: UUID) -> Webhook:
    return get_object_or_404(webhooks(), id=webhook_id)


class Webhooks(WebhookView):
    @route("List the webhooks", lists=OutgoingWebhookSerializer)
    def get(self, request: Request) -> Response:
        return self.page(
            webhooks(), OutgoingWebhookSerializer, by="created_at", each=lambda some: [*map(self.shown, some)]
        )

    @route("Add a webhook", takes=WebhookFieldsSerializer, gives=WebhookWithSecretSerializer, status=201)
    def post(self, request: Request) -> Response:
        webhook = create_webhook(values=self.valid(WebhookFieldsSerializer), by=self.member)
        return Response(WebhookWithSecretSerializer(webhook).data, 201)


class OneWebhook(WebhookView):
    @route("Read a webhook", gives=OutgoingWebhookSerializer)
    def get(self, request: Request, webhook_id: UUID) -> Response:
        return Response(OutgoingWebhookSerializer(self.shown(_webhook(webhook_id))).data)

    @route("Change a webhook, or switch it on or off", takes=WebhookFieldsSerializer, gives=OutgoingWebhookSerializer)
    def patch(self, request: Request, webhook_id: UUID) -> Response:
        webhook, values = _webhook(webhook_id), self.valid(WebhookFieldsSerializer, partial=True)
        return Response(OutgoingWebhookSerializer(edit_webhook(webhook=webhook, values=values, by=self.member)).data)

    @route("Delete a webhook with its log")
    def delete(self, request: Request, webhook_id: UUID) -> Response:
        delete_webhook(webhook=_webhook(webhook_id), by=self.member)
        return Response(status=204)


class WebhookSecret(WebhookView):
    @route("Make a new secret. The old one also signs for 24 hours.", gives=WebhookWithSecretSerializer)
    def post(self, request: Request, webhook_id: UUID) -> Response:
        return Response(WebhookWithSecretSerializer(replace_secret(webhook=_webhook(webhook_id), by=self.member)).data)


class WebhookTest(WebhookView):
    @route("Send a test event, and wait for the answer", gives=DeliverySerializer)
    def post(self, request: Request, webhook_id: UUID) -> Response:
        return Response(DeliverySerializer(send_test(webhook=_webhook(webhook_id), by=self.member)).data)


class WebhookLog(WebhookView):
    @route("List a webhook's events, the latest first", lists=DeliverySerializer, query=DeliveryQuerySerializer)
    def get(self, request: Request, webhook_id: UUID) -> Response:
        log = log_of(_webhook(webhook_id), self.query(DeliveryQuerySerializer).get("state", ""))
        return self.page(log, DeliverySerializer, by="-created_at")


class WebhookReplay(WebhookView):
    @route("Send now all the events that failed or wait", gives=ReplayedEventsSerializer, status=202)
    def post(self, request: Request, webhook_id: UUID) -> Response:
        return Response({"count": replay(webhook=_webhook(webhook_id), by=self.member)}, 202)


class DeliveryReplay(WebhookView):
    @route("Send one event again", gives=ReplayedEventsSerializer, status=202)
    def post(self, request: Request, webhook_id: UUID, delivery_id: UUID) -> Response:
        webhook = _webhook(webhook_id)
        delivery = get_object_or_404(log_of(webhook), id=delivery_id)
        return Response({"count": replay(webhook=webhook, delivery=delivery, by=self.member)}, 202)
