"""The people table, and one person's data."""

from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.api.base import LARGEST_NUMBER, PAGE_SIZE, ChannelField, Plain, WorkspaceView, route
from apps.api.chats import ChatSerializer
from apps.api.spreadsheets import CSV, CsvView, DelimiterSerializer
from apps.bots.models import Bot
from apps.chats.dialog import people_in
from apps.chats.models import Chat, Person
from apps.memory.people import MOST_SILENT_DAYS, Query, State, Test, find_chats, headings_of, rows_of
from apps.memory.people_csv import people_csv
from apps.privacy.export import export_person
from apps.privacy.removal import erase_person


class TableQuerySerializer(Plain):
    q = serializers.CharField(
        max_length=200, required=False, allow_blank=True, help_text="Words in a name, id or cell."
    )
    channel = ChannelField(required=False, help_text="By default, all but the playground.")
    state = serializers.ChoiceField(State.values, required=False)
    silent_days = serializers.IntegerField(min_value=0, max_value=MOST_SILENT_DAYS, required=False)
    field = serializers.CharField(required=False, help_text="A field's id, or `notes`, to apply `test` to.")
    test = serializers.ChoiceField(Test.values, required=False, help_text="`contains` by default.")
    value = serializers.CharField(max_length=200, required=False, allow_blank=True)
    sort = serializers.CharField(required=False, help_text="`name`, `last_message` or a `field`; descending after `-`.")


class TablePageQuerySerializer(TableQuerySerializer):
    limit = serializers.IntegerField(min_value=1, max_value=PAGE_SIZE, default=PAGE_SIZE)
    offset = serializers.IntegerField(min_value=0, max_value=LARGEST_NUMBER, default=0)


class CsvQuerySerializer(TableQuerySerializer, DelimiterSerializer):
    pass


class CellSerializer(Plain):
    field = serializers.CharField(help_text="The field's id, or `notes`.")
    label = serializers.CharField()  # type: ignore[assignment]
    value = serializers.CharField()
    day = serializers.DateField(allow_null=True)


class TableRowSerializer(Plain):
    chat = ChatSerializer()
    cells = CellSerializer(many=True)


class PersonSerializer(serializers.ModelSerializer[Person]):
    class Meta:
        model = Person
        fields = ["id", "channel", "external_id", "name", "username"]


class Table(WorkspaceView):
    @route("Search, filter and sort the people table", query=TablePageQuerySerializer, lists=TableRowSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        bot, asked = get_object_or_404(Bot, id=bot_id), self.query(TablePageQuerySerializer)
        start, limit, headings = asked.pop("offset"), asked.pop("limit"), headings_of(bot)
        ids = list(find_chats(bot, headings, Query(**asked))[start : start + limit + 1])
        names: list[dict[str, Any]] = [{"field": heading.key, "label": heading.label} for heading in headings]
        rows = [
            {"chat": row.chat, "cells": [name | vars(cell) for name, cell in zip(names, row.cells, strict=True)]}
            for row in rows_of(ids[:limit], headings)
        ]
        following = replace_query_param(request.build_absolute_uri(), "offset", start + limit) if ids[limit:] else None
        return Response({"results": TableRowSerializer(rows, many=True).data, "next": following})


class TableCsv(CsvView):
    @route("Export the people table", query=CsvQuerySerializer, gives=CSV)
    def get(self, request: Request, bot_id: UUID) -> HttpResponseBase:
        bot, asked = get_object_or_404(Bot, id=bot_id), self.query(CsvQuerySerializer)
        delimiter = asked.pop("delimiter")
        return people_csv(bot, Query(**asked), delimiter=delimiter)


class ChatPeople(WorkspaceView):
    @route("List the people who wrote in a chat", lists=PersonSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        return self.page(people_in(get_object_or_404(Chat, id=chat_id)), PersonSerializer, by="id")


class OnePerson(WorkspaceView):
    @route("Erase a person from all of the bot's chats")
    def delete(self, request: Request, person_id: UUID) -> Response:
        erase_person(person=get_object_or_404(Person, id=person_id), by=self.member)
        return Response(status=204)


class PersonExport(WorkspaceView):
    @route("Export everything that is stored about a person", gives=OpenApiTypes.OBJECT)
    def get(self, request: Request, person_id: UUID) -> HttpResponseBase:
        return export_person(get_object_or_404(Person, id=person_id))
