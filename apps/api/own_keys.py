"""Providers, a workspace's keys for them, and which model does what."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.api.workspace import OwnersView
from apps.llm import own_keys
from apps.llm.models import Duty, OwnKey, Provider
from apps.llm.own_keys import LONGEST_KEY, LONGEST_MODEL, ModelChoice
from apps.llm.routes import assignments


class ProviderSerializer(serializers.ModelSerializer[Provider]):
    class Meta:
        model = Provider
        fields = ["slug", "name", "model", "embedding_model", "transcription_model"]


class ProviderKeySerializer(serializers.ModelSerializer[OwnKey]):
    provider = serializers.CharField(source="provider.slug")
    trouble = serializers.CharField(help_text="The code of why it does not work. Empty once a call has succeeded.")

    class Meta:
        model = OwnKey
        fields = ["id", "provider", "ending", "saved_at", "trouble", "refused_at"]


class WishSerializer(Plain):
    provider = serializers.SlugRelatedField(
        slug_field="slug",
        queryset=own_keys.offered_providers(),
        error_messages={"does_not_exist": "This service lists no such provider. See `GET providers/`."},
    )
    model = serializers.CharField(
        max_length=LONGEST_MODEL, required=False, allow_blank=True, help_text="By default, the provider's."
    )


class NewProviderKeySerializer(WishSerializer):
    key = serializers.CharField(max_length=LONGEST_KEY)


class DutiesSerializer(Plain):
    """Null stands for the service's own key."""

    def get_fields(self) -> dict[str, Any]:
        return {duty.value: WishSerializer(required=False, allow_null=True) for duty in Duty}


class Providers(WorkspaceView):
    @route("List the providers that take an own key", lists=ProviderSerializer)
    def get(self, request: Request) -> Response:
        return self.page(own_keys.offered_providers(), ProviderSerializer, by="id")


class ProviderKeys(OwnersView):
    @route("List the workspace's own keys", lists=ProviderKeySerializer)
    def get(self, request: Request) -> Response:
        return self.page(own_keys.own_keys(), ProviderKeySerializer, by="provider_id")

    @route("Test and save a key (owners only)", takes=NewProviderKeySerializer, gives=ProviderKeySerializer, status=201)
    def post(self, request: Request) -> Response:
        key = own_keys.save_key(by=self.member, **self.valid(NewProviderKeySerializer))
        return Response(ProviderKeySerializer(key).data, 201)


class OneProviderKey(OwnersView):
    @route("Remove a key (owners only)")
    def delete(self, request: Request, ownkey_id: UUID) -> Response:
        own_keys.remove_key(by=self.member, key=get_object_or_404(OwnKey, id=ownkey_id))
        return Response(status=204)


class Duties(OwnersView):
    @route("Read which provider and model does what", gives=DutiesSerializer)
    def get(self, request: Request) -> Response:
        chosen = {duty: ModelChoice(row.key.provider, row.model) for duty, row in assignments().items()}
        return Response(DutiesSerializer(dict.fromkeys(Duty) | chosen).data)

    @route("Test and change which does what (owners only)", takes=DutiesSerializer, gives=DutiesSerializer)
    def patch(self, request: Request) -> Response:
        given = self.valid(DutiesSerializer)
        own_keys.assign(
            by=self.member, choices={Duty(duty): choice and ModelChoice(**choice) for duty, choice in given.items()}
        )
        return self.get(request)
