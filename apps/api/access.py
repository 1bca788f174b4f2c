"""Deep links, and who is an admin, invited or blocked."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.roles import require
from apps.api.base import ChannelField, Plain, Role, WorkspaceView, route
from apps.bots import links
from apps.bots.access import revise, user_accesses_of
from apps.bots.models import Bot, Link, UserAccess
from apps.chats.audience import invite_everyone_who_wrote, set_blocked
from apps.telegram.setup import connection_of


class LinkSerializer(serializers.ModelSerializer[Link]):
    url = serializers.SerializerMethodField(help_text="Null while the bot is not connected to Telegram.")

    class Meta:
        model = Link
        fields = ["id", "name", "url", "uses", "created_at", "expires_at"]

    def get_url(self, link: Link) -> str | None:
        connection = connection_of(link.bot)
        return links.address_of(link, connection.username) if connection else None


class NewLinkSerializer(Plain):
    name = serializers.CharField(max_length=100)


class StandingSerializer(serializers.ModelSerializer[UserAccess]):
    admin = serializers.BooleanField(source="is_admin")

    class Meta:
        model = UserAccess
        fields = ["id", "channel", "external_id", "admin", "member", "invited", "blocked", "created_at"]


class BlockSerializer(Plain):
    channel = ChannelField({"is_test": False, "is_imported": False})
    external_id = serializers.CharField(max_length=255, help_text="A Telegram user id, or a session's `user_id`.")


class StandingChangeSerializer(Plain):
    admin = serializers.BooleanField(required=False, help_text="Only false has an effect: an admin is made by a link.")
    invited = serializers.BooleanField(required=False)
    blocked = serializers.BooleanField(required=False)


class AdminLink(WorkspaceView):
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
        link = links.create_invite_link(bot=get_object_or_404(Bot, id=bot_id), **self.valid(NewLinkSerializer))
        return Response(LinkSerializer(link).data, 201)


class OneLink(WorkspaceView):
    @route("Revoke a link")
    def delete(self, request: Request, link_id: UUID) -> Response:
        get_object_or_404(Link, id=link_id).delete()
        return Response(status=204)


class Standings(WorkspaceView):
    @route("List a bot's admins, invited and blocked users", lists=StandingSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(user_accesses_of(get_object_or_404(Bot, id=bot_id)), StandingSerializer, by="created_at")

    @route("Give access to everyone who has already written in Telegram")
    def post(self, request: Request, bot_id: UUID) -> Response:
        invite_everyone_who_wrote(bot=get_object_or_404(Bot, id=bot_id))
        return Response(status=204)


class Blocks(WorkspaceView):
    @route("Block a user", takes=BlockSerializer, gives=StandingSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        user_access = set_blocked(bot=get_object_or_404(Bot, id=bot_id), blocked=True, **self.valid(BlockSerializer))
        return Response(StandingSerializer(user_access).data, 201)


class OneStanding(WorkspaceView):
    @route("Unblock a user, or take away their access", takes=StandingChangeSerializer, gives=StandingSerializer)
    def patch(self, request: Request, standing_id: UUID) -> Response:
        user_access = get_object_or_404(UserAccess, id=standing_id)
        revise(user_access=user_access, **self.valid(StandingChangeSerializer))
        return Response(StandingSerializer(user_access).data)
