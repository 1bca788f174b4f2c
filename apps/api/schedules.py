from contextlib import suppress
from datetime import datetime, time
from functools import partial
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import ChatQuerySerializer, Plain, WorkspaceView, route, source_expired
from apps.api.chats import ChatSerializer
from apps.api.people import TableQuerySerializer
from apps.bots.models import Bot
from apps.bots.validators import at_most, holds_no_token
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.memory.people import headings_of
from apps.schedules.audience import FILTERS, with_audiences
from apps.schedules.editing import (
    OF_A_BROADCAST,
    create_schedule,
    delete_schedule,
    edit_schedule,
    preview_schedule,
    schedules_of,
)
from apps.schedules.models import HIGHEST_CAP, LONGEST_TEXT, LONGEST_TITLE, USUAL_CAP, Schedule
from apps.schedules.recipients import NAMED
from apps.schedules.timing import WEEKDAYS, Repeat
from apps.schedules.validation import PARTS, read_moment


@extend_schema_field(OpenApiTypes.DATETIME)
class MomentField(serializers.Field[datetime, Any, str, Any]):
    """A datetime that may be naive. DRF's DateTimeField would read a time without an offset as UTC."""

    def to_internal_value(self, data: Any) -> datetime:
        try:
            return read_moment(str(data))
        except Refusal as refusal:
            raise serializers.ValidationError(refusal.detail) from None


class TimeOfDayField(serializers.TimeField):
    """A time that refuses an offset, which DRF's TimeField would silently drop."""

    def to_internal_value(self, data: Any) -> time:
        with suppress(ValueError):
            return time.fromisoformat(str(data))
        return super().to_internal_value(data)


class AudienceSerializer(TableQuerySerializer):
    """The people table's filters. A chat must pass all that are given."""

    channel = sort = None  # type: ignore[assignment]

    def to_internal_value(self, data: Any) -> Any:
        """Names the filter in its error, since the API lists errors only by the outermost field."""
        try:
            return super().to_internal_value(data)
        except serializers.ValidationError as error:
            problems: Any = error.detail
            if self.parent is None or not {*problems} <= {*FILTERS}:
                raise
            raise serializers.ValidationError([f"`{name}`: {one[0]}" for name, one in problems.items()]) from None


class AudienceQuerySerializer(AudienceSerializer):
    private_only = serializers.BooleanField(required=False)
    is_prompt = serializers.BooleanField(required=False, help_text="A prompt passes over chats that are taken over.")


class RecipientsSerializer(Plain):
    count = serializers.IntegerField(help_text="The chats that would get it now.")
    chats = ChatSerializer(many=True, help_text=f"The {NAMED} of them that wrote last.")


class ScheduleFieldsSerializer(Plain):
    text = serializers.CharField(validators=[at_most(LONGEST_TEXT), holds_no_token])
    is_prompt = serializers.BooleanField(required=False, help_text="The bot carries the text out, rather than send it.")
    title = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_TITLE)
    repeat = serializers.ChoiceField(Repeat.values, required=False, help_text="`once` if left out.")
    at = MomentField(
        required=False,
        allow_null=True,
        help_text="For `once`, or the start of an `interval`. Without an offset, local.",
    )
    time = TimeOfDayField(required=False, allow_null=True, help_text="For `daily`, `weekly`, `monthly`, `yearly`.")
    weekdays = serializers.ListField(child=serializers.ChoiceField(WEEKDAYS), required=False, max_length=7)
    day = serializers.IntegerField(required=False, allow_null=True, help_text="Of the month.")
    month = serializers.IntegerField(required=False, allow_null=True, help_text="For `yearly`: 1 to 12.")
    minutes = serializers.IntegerField(required=False, allow_null=True, help_text="The `interval`: 15 or more.")
    private_only = serializers.BooleanField(required=False, help_text="Leaves groups out of a broadcast.")
    audience = AudienceSerializer(required=False, allow_null=True, help_text="Of a broadcast. Null for everyone.")
    quiet_from = TimeOfDayField(required=False, allow_null=True, help_text="From then a broadcast waits, in each zone.")
    quiet_until = TimeOfDayField(required=False, allow_null=True)
    max_unanswered = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=HIGHEST_CAP,
        help_text=f"After so many with no word back, a chat gets no more until it writes. 0 is no limit. "
        f"Null is {USUAL_CAP} if the audience has `silent_days`, and otherwise no limit.",
    )
    active = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Says where `time_zone` goes, which its refusal as an unknown field would not."""
        if "time_zone" in self.initial_data:
            raise serializers.ValidationError(
                {"time_zone": "A schedule goes by its chat's zone. Set that on the chat."}
            )
        return attrs


class NewScheduleSerializer(ScheduleFieldsSerializer):
    chat_id = serializers.UUIDField(allow_null=True, help_text="Null, which must be given, for all Telegram chats.")


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    chat_id = serializers.UUIDField(allow_null=True)
    message_id = serializers.UUIDField(source="source_id", allow_null=True, help_text="What asked for it in the chat.")
    message_expired = source_expired()
    next_at = serializers.DateTimeField(allow_null=True, help_text="The soonest, over all its chats.")
    sent = serializers.IntegerField(help_text="Since it was last paused or its times were changed.")
    failed = serializers.IntegerField(help_text="Over the same time, those that could not be written or sent.")
    nothing_to_say = serializers.IntegerField(
        source="unsaid", help_text="Likewise, prompts that chose to send nothing."
    )
    cancelled = serializers.IntegerField(help_text="The chats whose users have cancelled it.")
    audience = AudienceSerializer(allow_null=True)
    field_removed = serializers.BooleanField(help_text="Its audience tests a field that is gone, so nobody gets it.")

    class Meta:
        model = Schedule
        fields = [
            *("id", "chat_id", "message_id", "message_expired", "title", "text", "is_prompt", "repeat", *PARTS),
            *("private_only", *OF_A_BROADCAST, "field_removed", "active", "next_at"),
            *("sent", "failed", "nothing_to_say", "cancelled", "created_at"),
        ]


def _shown(schedule: Schedule) -> dict[str, Any]:
    stored = get_object_or_404(schedules_of(schedule.bot), id=schedule.id)
    return ScheduleSerializer(*with_audiences([stored], headings_of(schedule.bot))).data


class BotSchedules(WorkspaceView):
    @route("List a bot's schedules, its users' reminders included", lists=ScheduleSerializer, query=ChatQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        schedules, shown = (
            schedules_of(bot).select_related("source"),
            partial(with_audiences, headings=headings_of(bot)),
        )
        return self.page(self.of_the_chat(schedules), ScheduleSerializer, by="created_at", each=shown)

    @route("Schedule a message for one chat or all", takes=NewScheduleSerializer, gives=ScheduleSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.valid(NewScheduleSerializer)
        chat = get_object_or_404(Chat, id=values["chat_id"], bot=bot) if values["chat_id"] else None
        return Response(_shown(create_schedule(bot=bot, chat=chat, values=values)), 201)


class OneSchedule(WorkspaceView):
    @route("Read a schedule", gives=ScheduleSerializer)
    def get(self, request: Request, schedule_id: UUID) -> Response:
        return Response(_shown(get_object_or_404(Schedule, id=schedule_id)))

    @route("Change, pause or resume a schedule", takes=ScheduleFieldsSerializer, gives=ScheduleSerializer)
    def patch(self, request: Request, schedule_id: UUID) -> Response:
        schedule = get_object_or_404(Schedule, id=schedule_id)
        values = self.valid(NewScheduleSerializer, partial=True)
        if values.get("chat_id", schedule.chat_id) != schedule.chat_id:
            raise Refusal("A schedule's chat cannot be changed. Make a new one.", field="chat_id")
        edit_schedule(schedule=schedule, values=values)
        return Response(_shown(schedule))

    @route("Delete a schedule")
    def delete(self, request: Request, schedule_id: UUID) -> Response:
        delete_schedule(schedule=get_object_or_404(Schedule, id=schedule_id))
        return Response(status=204)


class BotAudience(WorkspaceView):
    @route("Count who would get a new broadcast now", query=AudienceQuerySerializer, gives=RecipientsSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.query(AudienceQuerySerializer)
        values["audience"] = {name: values.pop(name) for name in FILTERS if name in values} or None
        return Response(RecipientsSerializer(preview_schedule(bot=bot, schedule=None, values=values)).data)


class ScheduleAudience(WorkspaceView):
    @route("Count who would get a schedule now", gives=RecipientsSerializer)
    def get(self, request: Request, schedule_id: UUID) -> Response:
        schedule = get_object_or_404(Schedule, id=schedule_id)
        return Response(RecipientsSerializer(preview_schedule(bot=schedule.bot, schedule=schedule, values={})).data)
