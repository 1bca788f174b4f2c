from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils import translation
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import LARGEST_NUMBER, Plain, WorkspaceView, route
from apps.api.uploading import UploadSerializer, UploadView
from apps.bots.models import Bot
from apps.imports import report, uploads
from apps.imports.mapping import DateOrder, SeveralPeople, TableKind, map_columns
from apps.imports.models import Import, Part, Sample
from apps.imports.readers.left_out import Cause
from apps.imports.readers.mapping import Mapping, Role
from apps.imports.removal import delete_import
from apps.imports.samples import sample_of


class LeftOutSerializer(Plain):
    cause = serializers.CharField(help_text=f"One of {', '.join(Cause)}.")
    explanation = serializers.CharField()
    file = serializers.CharField(help_text="Within a zip of several tables.")
    count = serializers.IntegerField()
    rows = serializers.ListField(child=serializers.IntegerField(), help_text="The numbers of the first 100.")


class FoundSerializer(Plain):
    chats = serializers.IntegerField()
    messages = serializers.IntegerField()


class ImportSerializer(serializers.ModelSerializer[Import]):
    kind = serializers.CharField(help_text="chats, sessions, knowledge or sync. Empty until the file has been read.")
    error = serializers.CharField(source="explanation", help_text="Empty unless it failed.")
    code = serializers.CharField(source="cause", help_text="Of the error.")
    awaits_review = serializers.BooleanField()
    awaits_mapping = serializers.BooleanField(help_text="It failed, but goes on once it is given a mapping.")
    found = serializers.SerializerMethodField(help_text="While it awaits review, what starting it would take.")
    left_out = serializers.SerializerMethodField(help_text="A table's rows that are not imported, by cause.")
    unused_columns = serializers.ListField(child=serializers.CharField())
    confirmed_by = serializers.SerializerMethodField(help_text="The member who confirmed consent.")

    class Meta:
        model = Import
        fields = [
            *("id", "name", "kind", "status", "percent", "error", "code", "chats", "messages", "skipped", "cards"),
            *("erased", "awaits_review", "confirmed_by", "confirmed_at", "created_at"),
            *("awaits_mapping", "found", "left_out", "unused_columns"),
        ]

    @extend_schema_field(FoundSerializer(allow_null=True))
    def get_found(self, upload: Import) -> Any:
        return FoundSerializer(uploads.chosen_in(upload)).data if upload.awaits_review else None

    @extend_schema_field(LeftOutSerializer(many=True))
    def get_left_out(self, upload: Import) -> Any:
        return LeftOutSerializer(report.explained(upload), many=True).data

    def get_confirmed_by(self, upload: Import) -> UUID | None:
        return upload.member_id if upload.confirmed_at else None


class ImportedChatSerializer(serializers.ModelSerializer[Part]):
    kind = serializers.CharField(help_text="private, group, channel or session. Empty for HTML.")
    outcome = serializers.CharField(help_text="stored, or occupied: the live chat had other messages. Empty before.")
    chat_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = Part
        fields = [
            "number",
            "external_id",
            "title",
            "kind",
            "messages",
            "first_at",
            "last_at",
            "chat_id",
            "added",
            "outcome",
        ]


class ImportOptionsSerializer(Plain):
    sessions_as = serializers.ChoiceField(Import.SessionsAs.choices, required=False, help_text="Default: http.")
    rows_as = serializers.ChoiceField(Import.RowsAs.choices, required=False, help_text="Default: passages.")
    cards = serializers.BooleanField(default=True, help_text="Read its messages into cards afterwards.")


class ImportUploadSerializer(UploadSerializer, ImportOptionsSerializer):
    review = serializers.BooleanField(default=False, help_text="Only list its chats, and wait to be started.")


class ImportStartSerializer(ImportOptionsSerializer):
    cards = serializers.BooleanField(required=False)
    leave_out = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=LARGEST_NUMBER),
        default=list,
        help_text="Numbers of chats.",
    )


def _column(meaning: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=f"The name of the column with {meaning}.")


class MappingSerializer(Plain):
    kind = serializers.ChoiceField(TableKind.choices, required=False, help_text="Default: sessions.")
    chat = _column("the chat's id")
    single_chat = serializers.CharField(
        required=False, allow_blank=True, max_length=255, help_text="In place of `chat`: one id for all rows."
    )
    speaker = _column("who speaks: the person or the bot")
    text = serializers.CharField(help_text="The name of the column with the text.")
    answer = _column("the bot's answer to `text`, in place of `speaker`")
    time = _column("the date, or the date and time")
    clock = _column("the time of day, if that is apart")
    order = _column("the message's number")
    person = _column("the person's id")
    name = _column("the person's name, or a passage's heading")
    metadata = _column("JSON to keep beside the message")
    roles = serializers.DictField(
        child=serializers.ChoiceField([*map(str, Role)]), required=False, help_text="By the speaker's value."
    )
    other_speakers = serializers.ChoiceField(
        [*map(str, Role)], required=False, allow_blank=True, help_text="If empty, any other stops the import."
    )
    several_people = serializers.ChoiceField(
        SeveralPeople.choices, required=False, allow_blank=True, help_text="If empty, two in a chat stop the import."
    )
    dates = serializers.ChoiceField(DateOrder.choices, required=False, allow_blank=True)
    header_is_data = serializers.BooleanField(required=False)


class SampleRowSerializer(Plain):
    number = serializers.IntegerField()
    cells = serializers.ListField(child=serializers.CharField())


class SpeakerSerializer(Plain):
    value = serializers.CharField()
    rows = serializers.IntegerField()


class SampleSerializer(serializers.ModelSerializer[Sample]):
    columns = serializers.ListField(child=serializers.CharField())
    rows = SampleRowSerializer(many=True)
    speakers = SpeakerSerializer(many=True, help_text="The commonest values of the mapping's speaker.")
    mapping = MappingSerializer(help_text="The last that was posted, or else a suggestion.")

    class Meta:
        model = Sample
        fields = ["columns", "rows", "speakers", "mapping"]


class ImportView(WorkspaceView):
    """What it says of a file is for the file's owner to read, so it follows Accept-Language."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self._scopes.enter_context(translation.override(translation.get_language_from_request(request)))


def _import(import_id: UUID) -> Import:
    return get_object_or_404(Import, id=import_id, deleted=False, bot__deleted=False)


class BotImports(ImportView, UploadView):
    @route("List a bot's imports", lists=ImportSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        return self.page(uploads.imports_of(get_object_or_404(Bot, id=bot_id)), ImportSerializer, by="created_at")

    @route(
        "Import a Telegram export or a table, confirming that its participants consent",
        takes=ImportUploadSerializer,
        gives=ImportSerializer,
        status=201,
    )
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        values = self.uploaded(uploads.LARGEST, uploads.TooLarge(), ImportUploadSerializer)
        return Response(ImportSerializer(uploads.start_import(bot=bot, by=self.member, **values)).data, 201)


class OneImport(ImportView):
    @route("See how far an import has got", gives=ImportSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        return Response(ImportSerializer(_import(import_id)).data)

    @route("Delete an import with all that came of it")
    def delete(self, request: Request, import_id: UUID) -> Response:
        delete_import(upload=_import(import_id))
        return Response(status=204)


class ImportedChats(WorkspaceView):
    @route("List the chats of an import", lists=ImportedChatSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        # Until a table has been read under its new mapping, its parts are those of the earlier one.
        parts = uploads.parts_of(_import(import_id)).exclude(upload__kind="")
        return self.page(parts, ImportedChatSerializer, by="number")


class ImportMapping(ImportView):
    @route("See the columns and first rows of a table that waits", gives=SampleSerializer)
    def get(self, request: Request, import_id: UUID) -> Response:
        return Response(SampleSerializer(sample_of(_import(import_id))).data)

    @route(
        "Say which column is which. The table is read again, and awaits review.",
        takes=MappingSerializer,
        gives=ImportSerializer,
    )
    def post(self, request: Request, import_id: UUID) -> Response:
        map_columns(upload=(upload := _import(import_id)), mapping=Mapping(**self.valid(MappingSerializer)))
        return Response(ImportSerializer(upload).data)


class ImportStart(ImportView):
    @route(
        "Start a reviewed import, confirming that its participants consent",
        takes=ImportStartSerializer,
        gives=ImportSerializer,
    )
    def post(self, request: Request, import_id: UUID) -> Response:
        uploads.confirm_import(
            upload=(upload := _import(import_id)), by=self.member, **self.valid(ImportStartSerializer)
        )
        return Response(ImportSerializer(upload).data)


class ImportCards(WorkspaceView):
    @route("Make cards of an import that was made without")
    def post(self, request: Request, import_id: UUID) -> Response:
        uploads.make_cards_of(upload=_import(import_id))
        return Response(status=204)
