"""Account sync."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.roles import require
from apps.api.base import Plain, Role, WorkspaceView, route
from apps.api.key_limits import Concern
from apps.bots.models import Bot
from apps.imports.models import Dialog
from apps.imports.sync import accounts


class SyncSerializer(Plain):
    available = serializers.BooleanField(help_text="Whether the operator has turned sync on.")
    state = serializers.CharField(
        source="account.state", default="none", help_text="none, code, password, active or dead."
    )
    name = serializers.CharField(source="account.name", default="")
    synced_at = serializers.DateTimeField(source="account.synced_at", allow_null=True)
    not_before = serializers.DateTimeField(
        source="account.not_before", allow_null=True, help_text="The end of a flood wait."
    )
    error = serializers.CharField(source="account.explanation", default="", help_text="Why the last sync failed.")
    code = serializers.CharField(source="account.cause", default="", help_text="Of the error.")


class SignInSerializer(Plain):
    phone = serializers.CharField(required=False, max_length=40)
    code = serializers.CharField(required=False, max_length=40)
    password = serializers.CharField(required=False, max_length=1000, trim_whitespace=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1:
            raise serializers.ValidationError("Give one of phone, code and password, in that order.")
        return attrs


class SyncedChatSerializer(serializers.ModelSerializer[Dialog]):
    id = serializers.IntegerField(source="peer", help_text="As the Bot API writes it.")
    synced = serializers.BooleanField(source="is_synced")
    chat_id = serializers.UUIDField(source="part.chat_id", allow_null=True)
    confirmed_at = serializers.DateTimeField(source="part.confirmed_at", allow_null=True)

    class Meta:
        model = Dialog
        fields = ["id", "title", "type", "synced", "chat_id", "confirmed_at"]


class SyncChoiceSerializer(Plain):
    add = serializers.ListField(child=serializers.IntegerField(min_value=-(2**62), max_value=2**62), default=list)
    remove = serializers.ListField(child=serializers.IntegerField(min_value=-(2**62), max_value=2**62), default=list)
    earlier = serializers.BooleanField(default=False, help_text="Fetch the past of the added chats too.")


class SyncView(WorkspaceView):
    # These reach a member's own Telegram account, with chats that are not the bot's.
    concerns = dict.fromkeys(("GET", "POST", "DELETE"), Concern.WORKSPACE)


class Sync(SyncView):
    writers = Role.VIEWER  # Any member may sign their own account out.

    @route("See the state of account sync", gives=SyncSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        account = accounts.account_of(get_object_or_404(Bot, id=bot_id))
        return Response(SyncSerializer({"available": accounts.sync_is_on(), "account": account}).data)

    @route("Take the next step of signing a Telegram account in", takes=SignInSerializer, gives=SyncSerializer)
    def post(self, request: Request, bot_id: UUID) -> Response:
        require(self.member, Role.OWNER)
        bot = get_object_or_404(Bot, id=bot_id)
        [(step, given)] = self.valid(SignInSerializer).items()
        accounts.STEPS[step](bot, given, self.member)
        return self.get(request, bot_id)

    @route("Sign the account out. What was fetched stays")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        accounts.sign_out(bot=get_object_or_404(Bot, id=bot_id), by=self.member)
        return Response(status=204)


class SyncNow(SyncView):
    writers = Role.OWNER

    @route("Fetch what is new now")
    def post(self, request: Request, bot_id: UUID) -> Response:
        accounts.sync_now(bot=get_object_or_404(Bot, id=bot_id), by=self.member)
        return Response(status=204)


class SyncedChats(SyncView):
    writers = Role.OWNER

    @route("List the account's chats. Only its own member sees those that are not synced", lists=SyncedChatSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        account = accounts.account_of(get_object_or_404(Bot, id=bot_id))
        dialogs = accounts.dialogs_of(account, self.member) if account else Dialog.objects.none()
        return self.page(dialogs, SyncedChatSerializer, by="id")

    @route("Choose chats to sync, confirming that their participants consent", takes=SyncChoiceSerializer)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, given = get_object_or_404(Bot, id=bot_id), self.valid(SyncChoiceSerializer)
        if given["add"]:
            accounts.choose_dialogs(bot=bot, peers=given["add"], earlier=given["earlier"], by=self.member)
        accounts.stop_syncing(bot=bot, peers=given["remove"], by=self.member)
        return Response(status=204)
