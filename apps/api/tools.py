from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.api.key_limits import Concern
from apps.bots.models import Bot
from apps.bots.specialists import LONGEST_DESCRIPTION, set_specialists, specialists_of


class SpecialistSerializer(Plain):
    bot_id = serializers.UUIDField(source="expert_id")
    name = serializers.CharField(source="expert.name", read_only=True)
    description = serializers.CharField(max_length=LONGEST_DESCRIPTION, help_text="When to call it.")


class RosterSerializer(Plain):
    specialists = SpecialistSerializer(many=True)


class ToolCallSerializer(Plain):
    round = serializers.IntegerField(source="round.number")
    name = serializers.CharField()
    arguments = serializers.CharField(help_text="As the model wrote them, which is not always valid JSON.")
    result = serializers.CharField()
    failed = serializers.BooleanField()
    milliseconds = serializers.IntegerField()
    specialist_id = serializers.UUIDField(source="specialist", allow_null=True)
    sources = serializers.ListField(source="trace.sources", child=serializers.URLField(), default=list)


class Specialists(WorkspaceView):
    concerns = dict.fromkeys(("GET", "PUT"), Concern.WORKSPACE)  # Specialists are other bots.

    @route("List the bots that a bot may consult", lists=SpecialistSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        listed = specialists_of(get_object_or_404(Bot, id=bot_id))
        return Response({"results": SpecialistSerializer(listed, many=True).data, "next": None})

    @route("Replace that list", takes=RosterSerializer, lists=SpecialistSerializer)
    def put(self, request: Request, bot_id: UUID) -> Response:
        bot, given = get_object_or_404(Bot, id=bot_id), self.valid(RosterSerializer)["specialists"]
        set_specialists(bot=bot, descriptions={one["expert_id"]: one["description"] for one in given})
        return self.get(request, bot_id)
