from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PagingSerializer, Plain, WorkspaceView, route
from apps.api.key_limits import Concern
from apps.api.rules import RuleSerializer
from apps.api.schedules import TimeOfDayField
from apps.attention import inbox
from apps.attention.digests import MOST_SILENT_DAYS, digest_of, figures_of, set_digest, start_of_the_next
from apps.attention.models import Digest, Item
from apps.bots.models import Bot
from apps.bots.validators import at_most, holds_no_token
from apps.chats.models import Message
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE
from apps.schedules.timing import WEEKDAYS


class ItemSerializer(serializers.ModelSerializer[Item]):
    bot_id = serializers.UUIDField()
    chat_id = serializers.UUIDField()
    message_id = serializers.UUIDField()
    alert_id = serializers.UUIDField(allow_null=True)
    title = serializers.CharField()
    who = serializers.CharField()
    words = serializers.CharField(help_text="The person's own, from the message.")
    done = serializers.BooleanField(source="done_at", default=False)

    class Meta:
        model = Item
        fields = [
            *("id", "bot_id", "chat_id", "message_id", "alert_id", "kind", "title", "who", "detail", "words"),
            *("done", "created_at"),
        ]

    def to_representation(self, instance: Item) -> dict[str, Any]:
        return super().to_representation(instance) | {"done": instance.done_at is not None}


class ItemQuerySerializer(PagingSerializer):
    done = serializers.BooleanField(default=False, help_text="Those that are done, in place of the open ones.")
    kind = serializers.ChoiceField(Item.Kind.values, required=False)


class DoneSerializer(Plain):
    done = serializers.BooleanField()


class AnswerAsRuleSerializer(Plain):
    text = serializers.CharField(validators=[at_most(LONGEST_RULE), holds_no_token], help_text="What to answer or do.")
    title = serializers.CharField(
        required=False, max_length=LONGEST_TITLE, validators=[holds_no_token], help_text="The question, if left out."
    )


class DigestSerializer(Plain):
    repeat = serializers.ChoiceField(Digest.Repeat.values)
    time = TimeOfDayField(help_text="In the bot's zone.")
    weekday = serializers.ChoiceField(WEEKDAYS)
    via = serializers.ChoiceField(Digest.Via.values)
    silent_days = serializers.IntegerField(min_value=1, max_value=MOST_SILENT_DAYS)
    next_at = serializers.DateTimeField(read_only=True, allow_null=True)


class FiguresSerializer(Plain):
    since = serializers.DateTimeField()
    active = serializers.IntegerField(help_text="Chats with new messages.")
    new = serializers.IntegerField(source="new.count")
    silent = serializers.IntegerField(source="silent.count")
    open_items = serializers.IntegerField(source="open_items.count")
    changed = serializers.IntegerField(source="changes.count", help_text="Chats whose memory changed.")


class Inbox(WorkspaceView):
    concerns = {"GET": Concern.KEYS_BOTS}

    @route("List the open items of all bots", lists=ItemSerializer, query=ItemQuerySerializer)
    def get(self, request: Request) -> Response:
        return self.page(_asked_for(self).filter(bot__in=self.bots), ItemSerializer, by="-created_at")


class BotInbox(WorkspaceView):
    @route("List a bot's open items", lists=ItemSerializer, query=ItemQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(
            _asked_for(self).filter(bot=get_object_or_404(Bot, id=bot_id)), ItemSerializer, by="-created_at"
        )


def _asked_for(view: WorkspaceView) -> QuerySet[Item]:
    query = view.query(ItemQuerySerializer)
    items = inbox.items(done=query["done"]).select_related("chat", "message__person")
    return items.filter(kind=query["kind"]) if "kind" in query else items


class OneItem(WorkspaceView):
    @route("Read an item of the inbox", gives=ItemSerializer)
    def get(self, request: Request, item_id: UUID) -> Response:
        return Response(ItemSerializer(get_object_or_404(Item, id=item_id)).data)

    @route("Mark an item as done, or open it again", takes=DoneSerializer, gives=ItemSerializer)
    def patch(self, request: Request, item_id: UUID) -> Response:
        item = get_object_or_404(Item, id=item_id)
        inbox.set_done(item=item, done=self.valid(DoneSerializer)["done"])
        return Response(ItemSerializer(item).data)


class RuleFromMessage(WorkspaceView):
    @route("Make a rule from a question or its reply", takes=AnswerAsRuleSerializer, gives=RuleSerializer, status=201)
    def post(self, request: Request, message_id: UUID) -> Response:
        message = get_object_or_404(Message, id=message_id)
        rule = inbox.make_rule(message=message, by=self.member, **self.valid(AnswerAsRuleSerializer))
        return Response(RuleSerializer(rule).data, 201)


class BotDigest(WorkspaceView):
    @route("Read when a bot's digest is sent", gives=DigestSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return Response(DigestSerializer(digest_of(get_object_or_404(Bot, id=bot_id))).data)

    @route("Change when a bot's digest is sent", takes=DigestSerializer, gives=DigestSerializer)
    def patch(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return Response(DigestSerializer(set_digest(bot=bot, values=self.valid(DigestSerializer, partial=True))).data)


class DigestFigures(WorkspaceView):
    @route("Read the figures of the next digest so far", gives=FiguresSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return Response(FiguresSerializer(figures_of(bot, start_of_the_next(digest_of(bot)), timezone.now())).data)
