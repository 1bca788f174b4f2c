from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.integrations.actions.editing import actions_of, create_action, delete_action, edit_action, try_action
from apps.integrations.models import Action
from apps.integrations.models.tools import UserDetail


class ActionFieldsSerializer(Plain):
    name = serializers.CharField(max_length=64, help_text="What the model calls it.")
    title = serializers.CharField(max_length=100, required=False, allow_blank=True, help_text="What people confirm.")
    description = serializers.CharField(max_length=1000, help_text="What it does, and when the model should use it.")
    method = serializers.ChoiceField(Action.Method.values, required=False)
    url = serializers.CharField(max_length=2000, help_text="With {parameter} places. A viewer gets only its server.")
    parameters = serializers.DictField(required=False, help_text="A JSON Schema of an object.")
    filled = serializers.DictField(
        child=serializers.ChoiceField(UserDetail.values), required=False, help_text="Arguments that code fills in."
    )
    headers = serializers.DictField(child=serializers.CharField(), required=False, write_only=True)
    body = serializers.DictField(required=False, allow_null=True, help_text="With {parameter} places.")
    encoding = serializers.ChoiceField(Action.Encoding.values, required=False)
    writes = serializers.BooleanField(required=False, help_text="By default, true for every method but GET.")
    confirm = serializers.BooleanField(required=False, help_text="The user confirms each call with a button.")
    callers = serializers.ChoiceField(Action.Callers.values, required=False)
    enabled = serializers.BooleanField(required=False)


class ActionSerializer(ActionFieldsSerializer):
    id = serializers.UUIDField()
    header_names = serializers.ListField(child=serializers.CharField())
    created_at = serializers.DateTimeField()


class ActionTrialSerializer(Plain):
    arguments = serializers.DictField(required=False)
    user = serializers.DictField(child=serializers.CharField(), required=False, help_text='Such as "user.site_id".')


class ActionResultSerializer(Plain):
    ok = serializers.BooleanField()
    result = serializers.CharField(help_text="What the model would get.")
    problem = serializers.CharField()


class ActionView(WorkspaceView):
    def visible(self, actions: list[Action]) -> list[Action]:
        """An address or a body may hold a key, with which a viewer could do what only editors may."""
        for action in actions if not self.member.can_edit else ():
            action.url, action.body = action.origin, None
        return actions

    def shown(self, action: Action, status: int = 200) -> Response:
        return Response(ActionSerializer(self.visible([action])[0]).data, status)


class BotActions(ActionView):
    @route("List a bot's actions", lists=ActionSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return self.page(actions_of(bot), ActionSerializer, by="created_at", each=self.visible)

    @route("Add an action", takes=ActionFieldsSerializer, gives=ActionSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return self.shown(create_action(bot=bot, values=self.valid(ActionFieldsSerializer)), 201)


class OneAction(ActionView):
    @route("Read an action", gives=ActionSerializer)
    def get(self, request: Request, action_id: UUID) -> Response:
        return self.shown(get_object_or_404(Action, id=action_id))

    @route("Change an action", takes=ActionFieldsSerializer, gives=ActionSerializer)
    def patch(self, request: Request, action_id: UUID) -> Response:
        action = get_object_or_404(Action, id=action_id)
        return self.shown(edit_action(action=action, values=self.valid(ActionFieldsSerializer, partial=True)))

    @route("Delete an action")
    def delete(self, request: Request, action_id: UUID) -> Response:
        delete_action(action=get_object_or_404(Action, id=action_id))
        return Response(status=204)


class TryAction(WorkspaceView):
    @route("Make a real call of an action", takes=ActionTrialSerializer, gives=ActionResultSerializer)
    def post(self, request: Request, action_id: UUID) -> Response:
        action = get_object_or_404(Action, id=action_id)
        given: dict[str, Any] = {"arguments": {}, "user": {}} | self.valid(ActionTrialSerializer)
        return Response(ActionResultSerializer(try_action(action=action, **given)).data)
