from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.cards.models import Run
from apps.cards.runs import runs_of, start_run, stop_runs


class RunErrorSerializer(Plain):
    code = serializers.CharField()
    error = serializers.CharField()
    count = serializers.IntegerField()


class CardRunSerializer(serializers.ModelSerializer[Run]):
    trigger = serializers.CharField(help_text="night, import or member.")
    status = serializers.CharField(help_text="pending, running, done, stopped or failed.")
    percent = serializers.IntegerField()
    error = serializers.CharField(source="explanation", help_text="Why it waits, or why it failed.")
    code = serializers.CharField(source="cause", help_text="Of the error.")
    cost = serializers.FloatField(allow_null=True, help_text="In US dollars. Null if the model has no price.")
    blank_share = serializers.FloatField(allow_null=True, help_text="Of the messages read, those that gave no card.")
    failures = RunErrorSerializer(source="explained_errors", many=True)

    class Meta:
        model = Run
        fields = [
            *("id", "trigger", "status", "percent", "error", "code", "messages", "noise", "skipped", "chats"),
            *("statements", "rejected", "blank_share", "calls", "tokens", "cost", "seconds", "failures"),
            *("created_at", "finished_at"),
        ]


class NewCardRunSerializer(Plain):
    retry_skipped = serializers.BooleanField(default=False, help_text="Also read the messages that were given up on.")


class CardRuns(WorkspaceView):
    @route("List the runs that made cards, the latest first", lists=CardRunSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(runs_of(get_object_or_404(Bot, id=bot_id)), CardRunSerializer, by="-created_at")

    @route("Read what is new into cards now", takes=NewCardRunSerializer, gives=CardRunSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        run = start_run(bot=get_object_or_404(Bot, id=bot_id), **self.valid(NewCardRunSerializer))
        return Response(CardRunSerializer(run).data, 201)

    @route("Stop making cards. The next run goes on from there")
    def delete(self, request: Request, bot_id: UUID) -> Response:
        stop_runs(bot=get_object_or_404(Bot, id=bot_id))
        return Response(status=204)
