"""The key's own account, and API keys."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.deletion import delete_account
from apps.accounts.keys import create_key, keys_for
from apps.accounts.models import ApiKey
from apps.api.base import Plain, Role, WorkspaceView, route
from apps.core.errors import Refusal


class KeySerializer(serializers.ModelSerializer[ApiKey]):
    bot_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = ApiKey
        fields = ["id", "name", "ending", "member", "bot_id", "talking_only", "created_at"]


class KeySettingsSerializer(Plain):
    name = serializers.CharField(max_length=100)
    bot_id = serializers.UUIDField(required=False, allow_null=True, help_text="The one bot that the key may reach.")
    talking_only = serializers.BooleanField(
        required=False, help_text="The key may only send messages, fetch their replies and use the OpenAI endpoint."
    )


class NewKeySerializer(Plain):
    key = serializers.CharField(help_text="Shown only now.")


class PasswordSerializer(Plain):
    password = serializers.CharField(trim_whitespace=False)


class OwnView(WorkspaceView):
    writers = Role.VIEWER


class Keys(OwnView):
    @route("List your keys, or as an owner everyone's", lists=KeySerializer)
    def get(self, request: Request) -> Response:
        return self.page(keys_for(self.member), KeySerializer, by="created_at")

    @route("Make a key", takes=KeySettingsSerializer, gives=NewKeySerializer, status=201)
    def post(self, request: Request) -> Response:
        values = self.valid(KeySettingsSerializer)
        if values.get("bot_id") and not self.bots.filter(id=values["bot_id"]).exists():
            raise Refusal("There is no such bot in this workspace.", field="bot_id")
        return Response({"key": create_key(member=self.member, **values)}, 201)


class OneKey(OwnView):
    @route("Revoke a key")
    def delete(self, request: Request, key_id: UUID) -> Response:
        get_object_or_404(keys_for(self.member), id=key_id).delete()
        return Response(status=204)


class AccountDeletion(OwnView):
    @route("Delete your account, and the workspaces in which you are alone", takes=PasswordSerializer)
    def post(self, request: Request) -> Response:
        delete_account(user=self.member.user, **self.valid(PasswordSerializer))
        return Response(status=204)
