from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PagingSerializer, Plain, WorkspaceView, route, source_expired
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.knowledge.models import Rule
from apps.knowledge.restoring import restore_rule
from apps.knowledge.rules import create_rule, delete_rule, edit_rule, share_rule, try_message


class RuleFieldsSerializer(serializers.ModelSerializer[Rule]):
    class Meta:
        model = Rule
        fields = ["title", "text", "always"]


class RuleSerializer(serializers.ModelSerializer[Rule]):
    chat_id = serializers.UUIDField(allow_null=True, help_text="Null for a rule of the whole bot.")
    message_id = serializers.UUIDField(source="source_id", allow_null=True, help_text="The remark that made it.")
    message_expired = source_expired()
    replaced_by = serializers.UUIDField(source="successor_id", allow_null=True)

    class Meta:
        model = Rule
        fields = [
            *("id", "title", "text", "always", "chat_id", "message_id", "message_expired"),
            *("created_at", "last_used_at", "replaced_at", "replaced_by"),
        ]


class RuleRestoreSerializer(Plain):
    keep_both = serializers.BooleanField(default=False, help_text="Leave the rules that took its place in force too.")


class RestoredRuleSerializer(RuleSerializer):
    in_place_of = serializers.SerializerMethodField(help_text="The rules that it replaced, or suspended in its chat.")

    class Meta(RuleSerializer.Meta):
        fields = [*RuleSerializer.Meta.fields, "in_place_of"]

    def get_in_place_of(self, rule: Rule) -> list[UUID]:
        return [rival.id for rival in self.context["rivals"]]


class RuleQuerySerializer(PagingSerializer):
    chat_id = serializers.UUIDField(required=False, help_text="Only this chat's own.")
    replaced = serializers.BooleanField(default=False, help_text="The history, in place of the rules in force.")


class TrialSerializer(Plain):
    q = serializers.CharField(max_length=LONGEST_MESSAGE, help_text="A message.")
    chat_id = serializers.UUIDField(required=False, help_text="As if it were sent in this chat.")


class BotRules(WorkspaceView):
    @route("List the rules of a bot and of its chats", lists=RuleSerializer, query=RuleQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot, query = get_object_or_404(Bot, id=bot_id), self.query(RuleQuerySerializer)
        rules = Rule.objects.filter(bot=bot, replaced_at__isnull=not query["replaced"])
        if "chat_id" in query:
            rules = rules.filter(chat=query["chat_id"])
        return self.page(rules.select_related("source"), RuleSerializer, by="created_at")

    @route("Add a rule for the whole bot", takes=RuleFieldsSerializer, gives=RuleSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot, values = get_object_or_404(Bot, id=bot_id), self.valid(RuleFieldsSerializer)
        self.refuse_other_chat(None, "A rule that is made here is for the whole bot. Give null, or leave it out.")
        return Response(RuleSerializer(create_rule(bot=bot, values=values, by=self.member)).data, 201)


class FetchedRules(WorkspaceView):
    @route("See which rules a message would fetch", lists=RuleSerializer, query=TrialSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot, query = get_object_or_404(Bot, id=bot_id), self.query(TrialSerializer)
        chat = get_object_or_404(Chat, id=query["chat_id"], bot=bot) if "chat_id" in query else None
        rules, _ = try_message(bot, chat, query["q"])
        return Response({"results": RuleSerializer(rules, many=True).data, "next": None})


class OneRule(WorkspaceView):
    @route("Read a rule", gives=RuleSerializer)
    def get(self, request: Request, rule_id: UUID) -> Response:
        return Response(RuleSerializer(get_object_or_404(Rule, id=rule_id)).data)

    @route("Change a rule", takes=RuleFieldsSerializer, gives=RuleSerializer)
    def patch(self, request: Request, rule_id: UUID) -> Response:
        rule = get_object_or_404(Rule, id=rule_id)
        values = self.valid(RuleFieldsSerializer, partial=True)
        self.refuse_other_chat(rule.chat_id, "A rule's chat cannot be changed. To give it to the whole bot, share it.")
        return Response(RuleSerializer(edit_rule(rule=rule, values=values, by=self.member)).data)

    @route("Delete a rule")
    def delete(self, request: Request, rule_id: UUID) -> Response:
        delete_rule(rule=get_object_or_404(Rule, id=rule_id))
        return Response(status=204)


class RuleSharing(WorkspaceView):
    @route("Make a chat's rule the whole bot's", gives=RuleSerializer)
    def post(self, request: Request, rule_id: UUID) -> Response:
        return Response(RuleSerializer(share_rule(rule=get_object_or_404(Rule, id=rule_id), by=self.member)).data)


class RuleRestoring(WorkspaceView):
    @route(
        "Put a replaced rule back in force, in place of what replaced it",
        takes=RuleRestoreSerializer,
        gives=RestoredRuleSerializer,
    )
    def post(self, request: Request, rule_id: UUID) -> Response:
        rivals = restore_rule(rule=(rule := get_object_or_404(Rule, id=rule_id)), **self.valid(RuleRestoreSerializer))
        return Response(RestoredRuleSerializer(rule, context={"rivals": rivals}).data)
