"""Rehearsing a memory prompt, rebuilding memory with it, and filling new fields."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.api.bots import FieldChoicesSerializer, pop_choices
from apps.bots.models import Bot
from apps.memory.fields import fields_of
from apps.memory.models import Draft, Replay
from apps.memory.replay.every_chat import drafts_with_errors, replays_of, tally_of
from apps.memory.replay.fill import estimate_fill, start_fill
from apps.memory.replay.rebuild import estimate_rebuild, start_rebuild
from apps.memory.replay.rehearsal import comparisons_of, rehearse
from apps.memory.replay.schedule import cancel

SHOWN_TROUBLES = 100


class NewRehearsalSerializer(FieldChoicesSerializer):
    memory_prompt = serializers.CharField(
        allow_blank=True, validators=list(Bot._meta.get_field("memory_prompt").validators)
    )
    chats = serializers.ListField(child=serializers.UUIDField(), source="chat_ids", help_text="From 1 to 5 chat ids.")


class LineSerializer(Plain):
    label = serializers.CharField(source="shown_label")  # type: ignore[assignment]
    value = serializers.CharField()


class PairSerializer(Plain):
    subject = serializers.CharField(source="about")
    day = serializers.DateField(allow_null=True)
    old = LineSerializer(allow_null=True)
    new = LineSerializer(allow_null=True)


class DraftSerializer(Plain):
    chat_id = serializers.UUIDField()
    status = serializers.ChoiceField(Draft.Status.values)
    error = serializers.CharField(source="explanation")


class ComparisonSerializer(Plain):
    chat_id = serializers.UUIDField(source="draft.chat_id")
    status = serializers.ChoiceField(Draft.Status.values, source="draft.status")
    error = serializers.CharField(source="draft.explanation")
    read_after_seq = serializers.IntegerField(source="draft.start", help_text="Earlier messages were left unread.")
    lines = PairSerializer(source="pairs", many=True)


class ReplaySerializer(Plain):
    id = serializers.UUIDField()
    status = serializers.ChoiceField(Replay.Status.values)
    error = serializers.CharField(source="explanation")
    memory_prompt = serializers.CharField()
    created_at = serializers.DateTimeField()


class RehearsalSerializer(ReplaySerializer):
    chats = serializers.SerializerMethodField()

    @extend_schema_field(ComparisonSerializer(many=True))
    def get_chats(self, replay: Replay) -> Any:
        return ComparisonSerializer(comparisons_of(replay), many=True).data


class TallySerializer(Plain):
    total = serializers.IntegerField()
    done = serializers.IntegerField()
    failed = serializers.IntegerField()


class RebuildSerializer(ReplaySerializer):
    chats = serializers.SerializerMethodField()
    troubles = serializers.SerializerMethodField(help_text="Up to 100 chats that failed or are waiting out a failure.")

    @extend_schema_field(TallySerializer)
    def get_chats(self, replay: Replay) -> Any:
        return TallySerializer(tally_of(replay)).data

    @extend_schema_field(DraftSerializer(many=True))
    def get_troubles(self, replay: Replay) -> Any:
        return DraftSerializer(drafts_with_errors(replay)[:SHOWN_TROUBLES], many=True).data


class FillTallySerializer(TallySerializer):
    filled = serializers.IntegerField(help_text="The chats that got at least one value.")


class FillSerializer(RebuildSerializer):
    field_ids = serializers.SerializerMethodField()

    @extend_schema_field(FillTallySerializer)
    def get_chats(self, replay: Replay) -> Any:
        return FillTallySerializer(tally_of(replay)).data

    def get_field_ids(self, replay: Replay) -> list[UUID]:
        return [UUID(field["id"]) for field in replay.fields]


class NewFillSerializer(Plain):
    field_ids = serializers.ListField(child=serializers.UUIDField(), help_text="Ids from the bot's `memory_fields`.")


class FillQuerySerializer(Plain):
    field_ids = serializers.CharField(
        required=False, help_text="Ids with commas between them. By default, every field."
    )

    def validate_field_ids(self, given: str) -> list[UUID]:
        return [serializers.UUIDField().run_validation(one.strip()) for one in given.split(",")]


class EstimateSerializer(Plain):
    chats = serializers.IntegerField()
    messages = serializers.IntegerField()
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField()


class Rehearsals(WorkspaceView):
    @route(
        "Rehearse a memory prompt on a few chats", takes=NewRehearsalSerializer, gives=RehearsalSerializer, status=201
    )
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.valid(NewRehearsalSerializer)
        replay = rehearse(bot=bot, by=self.member, choices=pop_choices(values), **values)
        return Response(RehearsalSerializer(replay).data, 201)


class OneRehearsal(WorkspaceView):
    @route("Read a rehearsal's old and new memory", gives=RehearsalSerializer)
    def get(self, request: Request, rehearsal_id: UUID) -> Response:
        return Response(
            RehearsalSerializer(get_object_or_404(Replay, id=rehearsal_id, kind=Replay.Kind.REHEARSAL)).data
        )


class RebuildEstimate(WorkspaceView):
    @route("Estimate a rebuild", gives=EstimateSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(EstimateSerializer(estimate_rebuild(get_object_or_404(Bot, id=bot_id))).data)


class Rebuild(WorkspaceView):
    @route("Read the latest rebuild's progress", gives=RebuildSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(RebuildSerializer(_latest(bot_id, Replay.Kind.REBUILD)).data)

    @route("Rebuild every chat's memory from its history", gives=RebuildSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        replay = start_rebuild(bot=get_object_or_404(Bot, id=bot_id), by=self.member)
        return Response(RebuildSerializer(replay).data, 201)

    @route("Cancel the running rebuild")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        cancel(replay=_latest(bot_id, Replay.Kind.REBUILD))
        return Response(status=204)


class FillEstimate(WorkspaceView):
    @route("Estimate a fill", query=FillQuerySerializer, gives=EstimateSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        field_ids = self.query(FillQuerySerializer).get("field_ids") or [field.id for field in fields_of(bot)]
        return Response(EstimateSerializer(estimate_fill(bot, field_ids)).data)


class Fill(WorkspaceView):
    @route("Read the latest fill's progress", gives=FillSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(FillSerializer(_latest(bot_id, Replay.Kind.FILL)).data)

    @route("Fill some fields from every chat's history", takes=NewFillSerializer, gives=FillSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        replay = start_fill(bot=get_object_or_404(Bot, id=bot_id), by=self.member, **self.valid(NewFillSerializer))
        return Response(FillSerializer(replay).data, 201)

    @route("Cancel the running fill")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        cancel(replay=_latest(bot_id, Replay.Kind.FILL))
        return Response(status=204)


def _latest(bot_id: UUID, kind: Replay.Kind) -> Replay:
    return get_object_or_404(replays_of(get_object_or_404(Bot, id=bot_id), kind))
