"""Deep links, and who is an admin, invited or blocked."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.roles import require
from apps.api.base import ChannelField, Plain, Role, WorkspaceView, route
from apps.api.key_limits import Concern
from apps.bots import links
from apps.bots.access import revise, user_accesses_of
from apps.bots.models import Bot, Link, UserAccess
from apps.chats.audience import invite_everyone_who_wrote, set_blocked
from apps.telegram.setup import connection_of


class EndField(serializers.CharField):
    def __init__(self) -> None:
        about = (
            "The last day, as 2030-05-17, or the moment of the end. In the bot's time zone, unless it has an offset."
        )
        super().__init__(required=False, allow_null=True, help_text=about)

    def to_internal_value(self, data: Any) -> Any:
        for kind in (date, datetime):
            with suppress(ValueError, TypeError):
                return kind.fromisoformat(data)
        raise serializers.ValidationError("Give a day, such as 2030-05-17, or a time, such as 2030-05-17T09:00.")


class LinkSerializer(serializers.ModelSerializer[Link]):
    url = serializers.SerializerMethodField(help_text="Null while the bot is not connected to Telegram.")

    class Meta:
        model = Link
        fields = ["id", "name", "url", "uses", "max_uses", "created_at", "expires_at", "replaced_at"]

    def get_url(self, link: Link) -> str | None:
        connection = connection_of(link.bot)
        return links.address_of(link, connection.username) if connection else None


class NewLinkSerializer(Plain):
    name = serializers.CharField(max_length=100)
    max_uses = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=links.MOST_USES, help_text="How many people it lets in."
    )
    expires_at = EndField()


class StandingSerializer(serializers.ModelSerializer[UserAccess]):
    admin = serializers.BooleanField(source="is_admin")
    listed = serializers.SerializerMethodField(help_text="Whether the id is in the bot's `allowed_user_ids`.")
    ended = serializers.BooleanField(source="has_ended", help_text="Access was taken away, or its end has passed.")

    class Meta:
        model = UserAccess
        fields = [
            *("id", "channel", "external_id", "admin", "member", "invited", "listed", "blocked"),
            *("expires_at", "ended", "needs_review", "created_at"),
        ]

    def get_listed(self, user_access: UserAccess) -> bool:
        return user_access.is_listed_by(user_access.bot)


class BlockSerializer(Plain):
    channel = ChannelField({"is_test": False, "is_imported": False})
    external_id = serializers.CharField(max_length=255, help_text="A Telegram user id, or a session's `user_id`.")


class StandingChangeSerializer(Plain):
    admin = serializers.BooleanField(required=False, help_text="Only false has an effect: an admin is made by a link.")
    invited = serializers.BooleanField(
        required=False, help_text="False takes access away, also from a listed id or an admin. True lets in again."
    )
    blocked = serializers.BooleanField(required=False)
    expires_at = EndField()
    needs_review = serializers.BooleanField(required=False, help_text="Only false has an effect: they keep access.")


class AdminLink(WorkspaceView):
    concerns = {"POST": Concern.WORKSPACE}  # An admin acts as the member, and stays one after the key is revoked.

    @route("Make a one-time link that makes a Telegram account the bot's admin", gives=LinkSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        link = links.create_admin_link(bot=get_object_or_404(Bot, id=bot_id), member=self.member)
        return Response(LinkSerializer(link).data, 201)


class InviteLinks(WorkspaceView):
    @route("List a bot's invite links (not for viewers)", lists=LinkSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        require(self.member, Role.EDITOR)
        return self.page(links.invite_links(get_object_or_404(Bot, id=bot_id)), LinkSerializer, by="created_at")

    @route("Make an invite link", takes=NewLinkSerializer, gives=LinkSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        link = links.create_invite_link(bot=bot, by=self.member, **self.valid(NewLinkSerializer))
        return Response(LinkSerializer(link).data, 201)


class OneLink(WorkspaceView):
    @route("Revoke a link")
    def delete(self, request: Request, link_id: UUID) -> Response:
        get_object_or_404(Link, id=link_id).delete()
        return Response(status=204)


class Standings(WorkspaceView):
    @route("List a bot's admins, and its invited, listed, blocked and former users", lists=StandingSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        found = user_accesses_of(get_object_or_404(Bot, id=bot_id)).prefetch_related("bot")
        return self.page(found, StandingSerializer, by="created_at")

    @route("Give access to everyone who has already written in Telegram")
    def post(self, request: Request, bot_id: UUID) -> Response:
        invite_everyone_who_wrote(bot=get_object_or_404(Bot, id=bot_id), by=self.member)
        return Response(status=204)


class Blocks(WorkspaceView):
    @route("Block a user", takes=BlockSerializer, gives=StandingSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        user_access = set_blocked(bot=get_object_or_404(Bot, id=bot_id), blocked=True, **self.valid(BlockSerializer))
        return Response(StandingSerializer(user_access).data, 201)


class OneStanding(WorkspaceView):
    @route(
        "Change a user's access or its end, or unblock them", takes=StandingChangeSerializer, gives=StandingSerializer
    )
    def patch(self, request: Request, standing_id: UUID) -> Response:
        user_access, changes = get_object_or_404(UserAccess, id=standing_id), self.valid(StandingChangeSerializer)
        shown = StandingSerializer(user_access).data
        if self.sent.get("listed") == shown["listed"]:
            # It was read and sent back. A listed user reads as not invited, which as an order would take access away.
            for name in ("invited", "expires_at"):
                if self.sent.get(name) == shown[name]:
                    changes.pop(name, None)
        revise(user_access=user_access, by=self.member, changes=changes)
        return Response(StandingSerializer(user_access).data)
