"""Versions of the prompts."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route, seen_version
from apps.api.bots import BotSerializer, FieldSerializer
from apps.bots.editing import restore_prompts
from apps.bots.models import Bot, PromptVersion
from apps.bots.versions import versions_of
from apps.core.diffs import diff
from apps.memory.sheet import Layout


class PromptVersionSerializer(serializers.ModelSerializer[PromptVersion]):
    memory_fields = serializers.SerializerMethodField()

    class Meta:
        model = PromptVersion
        fields = ["number", "system_prompt", "memory_prompt", "memory_fields", "member", "created_at"]

    @extend_schema_field(FieldSerializer(many=True))
    def get_memory_fields(self, version: PromptVersion) -> Any:
        return FieldSerializer(Layout.of(version.memory_prompt, version.fields).columns, many=True).data


class PieceSerializer(Plain):
    change = serializers.ChoiceField(["same", "removed", "added"])
    text = serializers.CharField()


class PromptDiffSerializer(PromptVersionSerializer):
    system_prompt_diff = PieceSerializer(many=True)
    memory_prompt_diff = PieceSerializer(many=True)

    class Meta(PromptVersionSerializer.Meta):
        fields = [*PromptVersionSerializer.Meta.fields, "system_prompt_diff", "memory_prompt_diff"]


class RestoreSerializer(Plain):
    seen_version = seen_version("the prompts")


class PromptVersions(WorkspaceView):
    @route("List the versions of a bot's prompts", lists=PromptVersionSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(versions_of(get_object_or_404(Bot, id=bot_id)), PromptVersionSerializer, by="number")


class OnePromptVersion(WorkspaceView):
    @route("Read a version, with what changed since the one before", gives=PromptDiffSerializer)
    def get(self, request: Request, bot_id: UUID, number: int) -> Response:
        version = get_object_or_404(PromptVersion, bot=bot_id, bot__deleted=False, number=number)
        before = PromptVersion.objects.filter(bot=bot_id, number=number - 1).first()
        for name in ("system_prompt", "memory_prompt"):
            setattr(version, f"{name}_diff", diff(getattr(before, name, ""), getattr(version, name)))
        return Response(PromptDiffSerializer(version).data)


class PromptRestore(WorkspaceView):
    @route("Restore a version, as a new one", takes=RestoreSerializer, gives=BotSerializer)
    def post(self, request: Request, bot_id: UUID, number: int) -> Response:
        version = get_object_or_404(PromptVersion, bot=bot_id, bot__deleted=False, number=number)
        seen = self.valid(RestoreSerializer).get("seen_version")
        return Response(BotSerializer(restore_prompts(version=version, by=self.member, seen_version=seen)).data)
