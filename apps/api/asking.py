from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.asking.answers import answer_to, answers_to
from apps.asking.inquiries import ask, delete_inquiry, inquiries
from apps.asking.models import LONGEST_QUESTION
from apps.bots.models import Bot


class NewQuestionSerializer(Plain):
    question = serializers.CharField(max_length=LONGEST_QUESTION)
    all_time = serializers.BooleanField(default=False, help_text="Take no date in the question for its period.")


class AskedPeriodSerializer(Plain):
    first = serializers.DateField()
    last = serializers.DateField()


class GapSerializer(Plain):
    code = serializers.CharField()
    detail = serializers.CharField()


class FoundMessageSerializer(Plain):
    message_id = serializers.UUIDField(source="message.id")
    chat_id = serializers.UUIDField(source="message.chat_id")
    sent_at = serializers.DateTimeField(source="message.sent_at")
    words = serializers.CharField(help_text="Of a long message, those around the quote.")
    quote = serializers.CharField(help_text="The words that match. Empty if the message has been edited since.")


class FoundPersonSerializer(Plain):
    person_id = serializers.UUIDField(allow_null=True, help_text="Null for a session that names no user.")
    who = serializers.CharField()
    messages = FoundMessageSerializer(source="lines", many=True)


class QuestionSerializer(Plain):
    id = serializers.UUIDField(source="inquiry.id")
    bot_id = serializers.UUIDField(source="inquiry.bot_id")
    question = serializers.CharField(source="inquiry.question")
    status = serializers.CharField(help_text="running, done or failed.")
    periods = AskedPeriodSerializer(
        source="inquiry.periods", many=True, help_text="In the bot's zone; none for all time."
    )
    people_count = serializers.IntegerField()
    chats_covered = serializers.IntegerField(source="inquiry.chats")
    chats_missed = serializers.IntegerField(source="inquiry.chats_missed")
    messages_searched = serializers.IntegerField(source="inquiry.messages")
    messages_read = serializers.IntegerField(source="inquiry.read", help_text="The likeliest, which the model judged.")
    gaps = GapSerializer(many=True, help_text="Why somebody may be missing.")
    created_at = serializers.DateTimeField(source="inquiry.created_at")
    finished_at = serializers.DateTimeField(source="inquiry.finished_at", allow_null=True)


class AnsweredQuestionSerializer(QuestionSerializer):
    people = FoundPersonSerializer(many=True)


class BotQuestions(WorkspaceView):
    @route("List the questions about everyone, the latest first", lists=QuestionSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        asked = inquiries().filter(bot=get_object_or_404(Bot, id=bot_id))
        return self.page(asked, QuestionSerializer, by="-created_at", each=answers_to)

    @route("Ask about everyone", takes=NewQuestionSerializer, gives=AnsweredQuestionSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        inquiry = ask(bot=get_object_or_404(Bot, id=bot_id), by=self.member, **self.valid(NewQuestionSerializer))
        return Response(AnsweredQuestionSerializer(answer_to(inquiry)).data, 201)


class OneQuestion(WorkspaceView):
    @route("Read a question's answer so far", gives=AnsweredQuestionSerializer)
    def get(self, request: Request, question_id: UUID) -> Response:
        return Response(AnsweredQuestionSerializer(answer_to(get_object_or_404(inquiries(), id=question_id))).data)

    @route("Delete a question, and stop answering it")
    def delete(self, request: Request, question_id: UUID) -> Response:
        delete_inquiry(inquiry=get_object_or_404(inquiries(), id=question_id), by=self.member)
        return Response(status=204)
