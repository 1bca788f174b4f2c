from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.webchat import editing
from apps.webchat.caps import daily_caps_of
from apps.webchat.models import WebChat


class WebChatFieldsSerializer(serializers.ModelSerializer[WebChat]):
    class Meta:
        model = WebChat
        fields = editing.EDITABLE


class DailyCapsSerializer(Plain):
    visitor_cap = serializers.IntegerField()
    address_cap = serializers.IntegerField()
    bot_cap = serializers.IntegerField()


class WebChatSerializer(serializers.ModelSerializer[WebChat]):
    url = serializers.CharField(help_text="The public page.")
    snippet = serializers.CharField(help_text="The line that puts the widget on a listed site.")
    has_secret = serializers.BooleanField()
    caps_in_force = DailyCapsSerializer()

    class Meta:
        model = WebChat
        fields = [*editing.EDITABLE, "url", "snippet", "has_secret", "caps_in_force"]


class WebChatSecretSerializer(Plain):
    secret = serializers.CharField(help_text="Shown only here.")


def _shown(request: Request, web_chat: WebChat) -> Response:
    url = editing.address_of(web_chat.bot, request)
    shown: dict[str, Any] = {name: getattr(web_chat, name) for name in editing.EDITABLE}
    shown |= {"url": url, "snippet": editing.snippet_for(url), "has_secret": bool(web_chat.secret)}
    return Response(shown | {"caps_in_force": daily_caps_of(web_chat)})


class BotWebChat(WorkspaceView):
    @route("Read a bot's web chat settings", gives=WebChatSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return _shown(request, editing.web_chat_of(get_object_or_404(Bot, id=bot_id)))

    @route("Change a bot's web chat settings", takes=WebChatFieldsSerializer, gives=WebChatSerializer)
    def patch(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        changes = self.valid(WebChatFieldsSerializer, partial=True)
        return _shown(request, editing.edit_web_chat(bot=bot, changes=changes))


class WebChatSecret(WorkspaceView):
    @route("Make or replace the web chat's signing secret", gives=WebChatSecretSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        return Response({"secret": editing.replace_secret(bot=get_object_or_404(Bot, id=bot_id))}, 201)

    @route("Remove the web chat's signing secret")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        editing.remove_secret(bot=get_object_or_404(Bot, id=bot_id))
        return Response(status=204)
