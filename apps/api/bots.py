from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route, seen_version
from apps.api.key_limits import Concern
from apps.assistant.menu import Entry, checked_commands
from apps.assistant.notices import MENU
from apps.bots.deletion import delete_bot
from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.bots.problems import recent_problems
from apps.bots.retention import PERIODS
from apps.bots.starter_buttons import checked_starter_buttons
from apps.bots.starters import starters
from apps.memory.fields import Choices, fields_of, ignored_lines_of, kind_of
from apps.memory.kinds import Kind
from apps.memory.labelled_lines import Reason
from apps.memory.models import Field
from apps.memory.sheet import Column
from apps.telegram.setup import TokenChange, connection_of

_SETTINGS = (
    *("name", "system_prompt", "memory_prompt", "greeting", "language", "time_zone", "model", "temperature"),
    *("access", "allowed_user_ids", "daily_cap", "daily_share", "tagging", "tools", *PERIODS),
    *("answer_buttons", "starter_buttons", "commands", "hidden_commands", "handoff", "hand_back_minutes"),
)
_CHOICES = ("daily_fields", "field_kinds", "renamed_fields")


class FieldChoicesSerializer(Plain):
    daily_fields = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Every daily field. If left out, new ones are guessed."
    )
    field_kinds = serializers.DictField(
        child=serializers.ChoiceField(list(Kind)), required=False, help_text="By label, for any of the fields."
    )
    renamed_fields = serializers.DictField(
        child=serializers.UUIDField(allow_null=True),
        required=False,
        help_text="By label, the id of the field whose values it keeps, or null to have it start empty.",
    )


def pop_choices(values: dict[str, Any]) -> Choices:
    return Choices(*(values.pop(name, None) for name in _CHOICES))


class FieldSerializer(Plain):
    id = serializers.UUIDField()
    label = serializers.CharField()  # type: ignore[assignment]
    hint = serializers.CharField()
    daily = serializers.BooleanField()
    kind = serializers.SerializerMethodField()

    def get_kind(self, field: Field | Column) -> Kind:
        return kind_of(field)


class IgnoredLineSerializer(Plain):
    text = serializers.CharField()
    code = serializers.ChoiceField(Reason.values, source="reason")
    detail = serializers.CharField(source="reason.label")


class ProblemSerializer(Plain):
    id = serializers.UUIDField(source="occurrence", help_text="New each time that the problem recurs.")
    area = serializers.CharField()
    code = serializers.CharField(source="cause")
    detail = serializers.CharField(source="explanation")
    at = serializers.DateTimeField()


class ConnectionSerializer(Plain):
    username = serializers.CharField()
    live = serializers.BooleanField(source="is_live")


class CommandSerializer(Plain):
    command = serializers.CharField(help_text="Up to 32 Latin letters, digits and underscores.")
    description = serializers.CharField(help_text="Shown in the menu, and given to the model as the person's request.")


class ReplaceWebhookSerializer(Plain):
    replace_webhook = serializers.BooleanField(
        required=False, help_text="Confirms that another service is to stop getting this Telegram bot's messages."
    )


class BotSettingsSerializer(serializers.ModelSerializer[Bot], FieldChoicesSerializer, ReplaceWebhookSerializer):
    telegram_token = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, help_text="Empty disconnects."
    )
    seen_version = seen_version("the prompts")
    commands = CommandSerializer(many=True, required=False, help_text="The owner's own, in the menu's order.")
    hidden_commands = serializers.ListField(
        child=serializers.ChoiceField(list(MENU)), required=False, help_text="Built-in ones that the menu leaves out."
    )

    class Meta:
        model = Bot
        fields = [*_SETTINGS, *_CHOICES, "seen_version", "telegram_token", "replace_webhook"]

    def validate_tools(self, tools: list[str]) -> list[str]:
        return list(dict.fromkeys(tools))

    def validate_starter_buttons(self, labels: list[str]) -> list[str]:
        return checked_starter_buttons(labels)

    def validate_commands(self, commands: list[Entry]) -> list[Entry]:
        # In a PATCH, the framework takes every nested field for optional.
        return checked_commands((one.get("command", ""), one.get("description", "")) for one in commands)

    def validate_hidden_commands(self, names: list[str]) -> list[str]:
        return [name for name in MENU if name in names]


class BotSerializer(serializers.ModelSerializer[Bot]):
    daily_fields = serializers.SerializerMethodField()
    memory_fields = serializers.SerializerMethodField()
    retired_fields = serializers.SerializerMethodField(
        help_text="Those that have left the prompt. Their values are kept."
    )
    ignored_lines = serializers.SerializerMethodField(help_text="The memory prompt's lines that only look like fields.")
    telegram = serializers.SerializerMethodField()
    problems = serializers.SerializerMethodField()
    commands = CommandSerializer(many=True)

    class Meta:
        model = Bot
        fields = [
            *("id", *_SETTINGS, "daily_fields", "memory_fields", "retired_fields", "prompt_version", "telegram"),
            *("ignored_lines", "problems", "created_at"),
        ]

    def get_daily_fields(self, bot: Bot) -> list[str]:
        return [field.label for field in fields_of(bot) if field.daily]

    @extend_schema_field(FieldSerializer(many=True))
    def get_memory_fields(self, bot: Bot) -> Any:
        return FieldSerializer(fields_of(bot), many=True).data

    @extend_schema_field(FieldSerializer(many=True))
    def get_retired_fields(self, bot: Bot) -> Any:
        return FieldSerializer(Field.objects.filter(bot=bot, position=None).order_by("label"), many=True).data

    @extend_schema_field(IgnoredLineSerializer(many=True))
    def get_ignored_lines(self, bot: Bot) -> Any:
        return IgnoredLineSerializer(ignored_lines_of(bot), many=True).data

    @extend_schema_field(ConnectionSerializer(allow_null=True))
    def get_telegram(self, bot: Bot) -> Any:
        return (connection := connection_of(bot)) and ConnectionSerializer(connection).data

    @extend_schema_field(ProblemSerializer(many=True))
    def get_problems(self, bot: Bot) -> Any:
        return ProblemSerializer(recent_problems(bot), many=True).data


class StarterSerializer(Plain):
    slug = serializers.CharField()
    description = serializers.CharField()
    bot = serializers.SerializerMethodField(help_text="A body for `POST bots/`.")
    schedules = serializers.SerializerMethodField(help_text="Bodies for `POST bots/{id}/schedules/`.")

    def get_bot(self, starter: Any) -> dict[str, Any]:
        return {**starter.values, "daily_fields": starter.daily_fields}

    def get_schedules(self, starter: Any) -> list[dict[str, Any]]:
        return [{"chat_id": None, **schedule} for schedule in starter.schedules]


class BotView(WorkspaceView):
    def save(self, bot: Bot | None) -> dict[str, Any]:
        values = self.valid(BotSettingsSerializer, partial=bot is not None)
        replace = values.pop("replace_webhook", False)
        saved = save_bot(
            by=self.member,
            bot=bot,
            connection=TokenChange(values.pop("telegram_token") or "", replace) if "telegram_token" in values else None,
            choices=pop_choices(values),
            seen_version=values.pop("seen_version", None),
            values=values,
        )
        return BotSerializer(saved).data


class Bots(BotView):
    concerns = {"GET": Concern.KEYS_BOTS}

    @route("List the bots", lists=BotSerializer)
    def get(self, request: Request) -> Response:
        return self.page(self.bots, BotSerializer, by="created_at")

    @route("Create a bot", takes=BotSettingsSerializer, gives=BotSerializer, status=201)
    def post(self, request: Request) -> Response:
        return Response(self.save(None), 201)


class OneBot(BotView):
    @route("Read a bot", gives=BotSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(BotSerializer(get_object_or_404(Bot, id=bot_id)).data)

    @route("Change a bot", takes=BotSettingsSerializer, gives=BotSerializer)
    def patch(self, request: Request, bot_id: UUID) -> Response:
        return Response(self.save(get_object_or_404(Bot, id=bot_id)))

    @route("Delete a bot with all its chats (owners only)")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        delete_bot(bot=get_object_or_404(Bot, id=bot_id), by=self.member)
        return Response(status=204)


class Starters(WorkspaceView):
    @route("List the starter templates", lists=StarterSerializer)
    def get(self, request: Request) -> Response:
        return Response({"results": StarterSerializer(starters().values(), many=True).data, "next": None})
