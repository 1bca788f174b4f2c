"""Cards, their statements, tasks and suggestions."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import LARGEST_NUMBER, PagingSerializer, Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.cards import display, editing
from apps.cards.loading import statements_on
from apps.cards.models import LONGEST_NAME, Card, Claim, Match, Voice

STATEMENTS_PER_PAGE = 500


class VoiceField(serializers.CharField):
    def __init__(self, source: str) -> None:
        meaning = "owner (an import, a synced account or an admin), self (a user on themselves) or hearsay."
        super().__init__(source=source, help_text=meaning)

    def to_representation(self, value: Any) -> str:
        return Voice(value).name.lower()


class CardSerializer(Plain):
    id = serializers.UUIDField(source="card.id")
    kind = serializers.CharField(source="card.kind", help_text="person, project, topic or fact.")
    title = serializers.CharField()
    aliases = serializers.ListField(source="naming.aliases", child=serializers.CharField())
    who = serializers.CharField(source="naming.hint", help_text="What tells a person from a namesake.")
    voice = VoiceField("naming.voice")
    last_said_at = serializers.DateTimeField(source="card.last_said_at")


class CardLinkSerializer(Plain):
    id = serializers.UUIDField(source="card.id")
    title = serializers.CharField()


class StatementSourceSerializer(Plain):
    chat_id = serializers.UUIDField()
    chat = serializers.CharField(source="chat_name")
    message_id = serializers.UUIDField()
    external_id = serializers.CharField(source="message_number")
    seq = serializers.IntegerField()
    sent_at = serializers.DateTimeField(source="said_at")
    said_by = serializers.CharField(help_text="Who wrote the message. Empty if that is not known.")
    expired = serializers.BooleanField(help_text="Retention has blanked the message.")


class StatementSerializer(Plain):
    id = serializers.UUIDField(source="statement.id")
    kind = serializers.CharField(source="statement.kind", help_text="fact, task, decision or question.")
    text = serializers.CharField(source="statement.text")
    voice = VoiceField("statement.voice")
    done = serializers.BooleanField(source="statement.done")
    since = serializers.DateTimeField(source="statement.since")
    until = serializers.DateTimeField(source="statement.until", allow_null=True, help_text="When it was superseded.")
    about = CardLinkSerializer(allow_null=True, help_text="Null where that is the card which shows it.")
    link = CardLinkSerializer(allow_null=True, help_text="Another card that it concerns.")
    sources = StatementSourceSerializer(source="statement.sources", many=True)


class MentionSerializer(Plain):
    id = serializers.UUIDField(source="mention.id")
    chat_id = serializers.UUIDField(source="mention.chat_id")
    title = serializers.CharField(source="naming.title", help_text="What that chat calls it.")


class WholeCardSerializer(CardSerializer):
    involved = CardLinkSerializer(many=True, help_text="The people of a project.")
    statements = StatementSerializer(many=True)
    mentions = MentionSerializer(many=True, help_text="The card as each chat knows it.")
    next = serializers.URLField(allow_null=True, help_text="The card with its next statements and mentions.")


class CardPageSerializer(Plain):
    page = serializers.IntegerField(min_value=1, max_value=LARGEST_NUMBER, default=1)


class SuggestionSerializer(Plain):
    id = serializers.UUIDField()
    cards = CardSerializer(many=True)


class CardQuerySerializer(PagingSerializer):
    q = serializers.CharField(required=False, allow_blank=True, max_length=200, help_text="A name, in any form.")
    kind = serializers.ChoiceField(Card.Kind.choices, required=False)


class TaskQuerySerializer(PagingSerializer):
    done = serializers.BooleanField(default=False)


class CardTitleSerializer(Plain):
    title = serializers.CharField(max_length=LONGEST_NAME, allow_blank=True, help_text="Empty for its fullest name.")


class MergeSerializer(Plain):
    card_id = serializers.UUIDField(help_text="The card that is merged into this one.")


class CardSplitSerializer(Plain):
    mentions = serializers.ListField(child=serializers.UUIDField(), default=list)
    statements = serializers.ListField(child=serializers.UUIDField(), default=list)
    title = serializers.CharField(
        max_length=LONGEST_NAME, default="", allow_blank=True, help_text="Needed with statements."
    )


class TickSerializer(Plain):
    done = serializers.BooleanField()


def _whole(request: Request, card_id: UUID, *, page: int = 1, status: int = 200) -> Response:
    card, start = get_object_or_404(Card, id=card_id), (page - 1) * STATEMENTS_PER_PAGE
    statements, mentions = (
        list(rows[start : start + STATEMENTS_PER_PAGE + 1])
        for rows in (statements_on([card]), display.mentions_on(card))
    )
    has_more = max(len(statements), len(mentions)) > STATEMENTS_PER_PAGE
    [sheet] = display.sheets_of([card], statements[:STATEMENTS_PER_PAGE])
    whole = {
        "title": sheet.label.title,
        "involved": sheet.involved,
        "statements": [line for some in sheet.sections.values() for line in some],
        "mentions": display.places_of(mentions[:STATEMENTS_PER_PAGE]),
        "next": request.build_absolute_uri(f"/api/v1/cards/{card.id}/?page={page + 1}") if has_more else None,
    }
    return Response(WholeCardSerializer(vars(sheet.label) | whole).data, status)


class BotCards(WorkspaceView):
    @route("List a bot's cards", lists=CardSerializer, query=CardQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot, given = get_object_or_404(Bot, id=bot_id), self.query(CardQuerySerializer)
        found = display.cards_of(bot).filter(
            display.called(given.get("q", ""), bot), Q(kind=given["kind"]) if "kind" in given else Q()
        )
        return self.page(found, CardSerializer, by="created_at", each=display.labels_of)


class OneCard(WorkspaceView):
    @route("Read a card with its statements and their sources", query=CardPageSerializer, gives=WholeCardSerializer)
    def get(self, request: Request, card_id: UUID) -> Response:
        return _whole(request, card_id, **self.query(CardPageSerializer))

    @route("Rename a card", takes=CardTitleSerializer, gives=WholeCardSerializer)
    def patch(self, request: Request, card_id: UUID) -> Response:
        editing.rename_card(card=(card := get_object_or_404(Card, id=card_id)), **self.valid(CardTitleSerializer))
        return _whole(request, card.id)

    @route("Delete a card. Its messages stay, and are not read again")
    def delete(self, request: Request, card_id: UUID) -> Response:
        editing.delete_card(card=get_object_or_404(Card, id=card_id))
        return Response(status=204)


class CardMerging(WorkspaceView):
    @route("Merge another card into this one", takes=MergeSerializer, gives=WholeCardSerializer)
    def post(self, request: Request, card_id: UUID) -> Response:
        card = get_object_or_404(Card, id=card_id)
        editing.merge_cards(card=card, other=get_object_or_404(Card, id=self.valid(MergeSerializer)["card_id"]))
        return _whole(request, card.id)


class CardSplitting(WorkspaceView):
    @route(
        "Move mentions or statements to a new card", takes=CardSplitSerializer, gives=WholeCardSerializer, status=201
    )
    def post(self, request: Request, card_id: UUID) -> Response:
        new = editing.split_card(card=get_object_or_404(Card, id=card_id), **self.valid(CardSplitSerializer))
        return _whole(request, new.id, status=201)


class OneStatement(WorkspaceView):
    @route("Mark a task as done or open", takes=TickSerializer, gives=StatementSerializer)
    def patch(self, request: Request, statement_id: UUID) -> Response:
        editing.tick_task(claim=(claim := get_object_or_404(Claim, id=statement_id)), **self.valid(TickSerializer))
        return Response(StatementSerializer(display.whole_statements([claim])[0]).data)

    @route("Delete a statement")
    def delete(self, request: Request, statement_id: UUID) -> Response:
        editing.delete_statement(claim=get_object_or_404(Claim, id=statement_id))
        return Response(status=204)


class Tasks(WorkspaceView):
    @route(
        "List the open tasks of all cards, or those that are done", lists=StatementSerializer, query=TaskQuerySerializer
    )
    def get(self, request: Request, bot_id: UUID) -> Response:
        tasks = display.tasks_of(get_object_or_404(Bot, id=bot_id), done=self.query(TaskQuerySerializer)["done"])
        return self.page(tasks, StatementSerializer, by="-said_at", each=display.whole_statements)


class Suggestions(WorkspaceView):
    @route("List the pairs of cards that may be one", lists=SuggestionSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        matches = display.suggestions_of(get_object_or_404(Bot, id=bot_id))
        return self.page(matches, SuggestionSerializer, by="created_at", each=display.pairs_in)


class OneSuggestion(WorkspaceView):
    @route("Say that two cards are not one. To agree instead, merge them")
    def delete(self, request: Request, suggestion_id: UUID) -> Response:
        editing.keep_apart(match=get_object_or_404(Match, id=suggestion_id))
        return Response(status=204)
