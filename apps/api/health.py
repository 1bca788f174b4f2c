"""Whether a bot works, and how much it is used."""

from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PagingSerializer, Plain, WorkspaceView, route
from apps.api.bots import ProblemSerializer, ReplaceWebhookSerializer
from apps.api.chats import MessageSerializer
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.bots.problems import dismiss, dismiss_one, recent_problems
from apps.chats.activity import MOST_DAYS, activity_of, typical_seconds
from apps.chats.models import Activity, Message, Reaction
from apps.chats.outbox import send_again, undelivered_of
from apps.chats.reactions import reactions_of
from apps.telegram.health import STATES, reconnect
from apps.telegram.state import CAUSES, state_of
from apps.telegram.watching import check_now


class WebhookSerializer(Plain):
    state = serializers.ChoiceField(list(STATES))
    detail = serializers.CharField(source="explanation")
    waiting = serializers.IntegerField(help_text="Updates that Telegram still holds.")
    last_error = serializers.CharField(source="error")
    last_error_at = serializers.DateTimeField(source="error_at", allow_null=True)


class BotStateSerializer(Plain):
    stopped = serializers.BooleanField(source="is_stopped", help_text="A bot is not stopped for lacking a token.")
    code = serializers.CharField(help_text=f"One of: {', '.join(CAUSES)}.")
    detail = serializers.CharField(source="cause.explanation")


class HealthSerializer(Plain):
    state = BotStateSerializer()
    telegram = WebhookSerializer()
    problems = ProblemSerializer(many=True)


class PeriodSerializer(Plain):
    days = serializers.IntegerField(min_value=1, max_value=MOST_DAYS, default=30)


class ActivitySerializer(serializers.ModelSerializer[Activity]):
    reply_seconds = serializers.SerializerMethodField(help_text="The geometric mean of the day's reply times.")

    class Meta:
        model = Activity
        fields = ["day", "messages", "people", "replies", "reply_seconds", "likes", "dislikes"]

    def get_reply_seconds(self, total: Activity) -> float | None:
        return typical_seconds([total])


class ThumbSerializer(PagingSerializer):
    liked = serializers.BooleanField(default=False, help_text="Thumbs up rather than down.")


class ReactionSerializer(serializers.ModelSerializer[Reaction]):
    message = MessageSerializer()

    class Meta:
        model = Reaction
        fields = ["message", "reader", "liked", "at"]


class Health(WorkspaceView):
    @route("Ask Telegram for the webhook's state, and list recent problems", gives=HealthSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        telegram, state = check_now(bot), state_of(bot, entitlements_of(bot.workspace))
        return Response(HealthSerializer({"state": state, "telegram": telegram, "problems": recent_problems(bot)}).data)


class Reconnect(WorkspaceView):
    @route("Register the bot with Telegram again", takes=ReplaceWebhookSerializer)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        reconnect(bot=bot, replace_webhook=self.valid(ReplaceWebhookSerializer).get("replace_webhook", False))
        return Response(status=204)


class Problems(WorkspaceView):
    @route("Dismiss all of the bot's problems")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        dismiss(get_object_or_404(Bot, id=bot_id))
        return Response(status=204)


class OneProblem(WorkspaceView):
    @route("Dismiss one problem, unless it has recurred since it had this id")
    def delete(self, request: Request, bot_id: UUID, problem_id: UUID) -> Response:
        if not dismiss_one(bot=get_object_or_404(Bot, id=bot_id), occurrence=problem_id):
            raise Http404
        return Response(status=204)


class DailyActivity(WorkspaceView):
    @route("Read the bot's totals, day by day", query=PeriodSerializer, lists=ActivitySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        totals = activity_of(get_object_or_404(Bot, id=bot_id), **self.query(PeriodSerializer))
        return Response({"results": ActivitySerializer(totals, many=True).data, "next": None})


class Reactions(WorkspaceView):
    @route("List thumbs down or up, the latest first", query=ThumbSerializer, lists=ReactionSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        reactions = reactions_of(get_object_or_404(Bot, id=bot_id), liked=self.query(ThumbSerializer)["liked"])
        return self.page(reactions, ReactionSerializer, by="-at")


class Undelivered(WorkspaceView):
    @route("List undelivered replies, the latest first", lists=MessageSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(undelivered_of(get_object_or_404(Bot, id=bot_id)), MessageSerializer, by="-sent_at")


class Resend(WorkspaceView):
    @route("Send a failed reply again")
    def post(self, request: Request, message_id: UUID) -> Response:
        send_again(message=get_object_or_404(Message, id=message_id))
        return Response(status=204)
