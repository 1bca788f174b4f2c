from uuid import UUID

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.apps import HTTP
from apps.api.base import PagingSerializer, Plain, WorkspaceView, route
from apps.api.uploading import UploadSerializer, UploadView
from apps.bots.models import Bot
from apps.knowledge.documents import (
    LARGEST,
    Unacceptable,
    change_document,
    delete_document,
    download,
    passages_of,
    upload_document,
)
from apps.knowledge.models import LONGEST_DESCRIPTION, Document, Passage, SentFile
from apps.knowledge.sending import sendable_of


class DocumentSerializer(serializers.ModelSerializer[Document]):
    chat_id = serializers.UUIDField(allow_null=True, help_text="Null for a document of the whole bot.")
    error = serializers.CharField(source="explanation", help_text="Empty unless it could not be read.")
    code = serializers.CharField(source="cause", help_text="Of the error.")
    omitted = serializers.DictField(
        source="omission.counts", child=serializers.IntegerField(), allow_null=True, help_text="Left out, by kind."
    )

    class Meta:
        model = Document
        fields = [
            *("id", "name", "address", "size", "chat_id", "status", "percent", "error", "code"),
            *("pages", "scanned_pages", "omitted", "is_picture", "description", "sendable", "created_at"),
        ]


class PassageSerializer(serializers.ModelSerializer[Passage]):
    document_id = serializers.UUIDField()
    document = serializers.CharField(source="document.name")
    address = serializers.CharField(source="document.address", help_text="Empty unless it is from a site.")

    class Meta:
        model = Passage
        fields = ["id", "document_id", "document", "address", "heading", "page", "text"]


class DocumentChangeSerializer(Plain):
    # Without `allow_null`, a form that leaves a boolean out would set it to false.
    sendable = serializers.BooleanField(required=False, allow_null=True, help_text="The bot may send it to anyone.")
    description = serializers.CharField(
        required=False, allow_blank=True, max_length=LONGEST_DESCRIPTION, help_text="What it shows, or when to send it."
    )


class DocumentUploadSerializer(UploadSerializer, DocumentChangeSerializer):
    replace = serializers.BooleanField(default=False, help_text="Once it is read, delete older ones of its name.")


class DocumentQuerySerializer(PagingSerializer):
    chat_id = serializers.UUIDField(required=False, help_text="Only this chat's own.")


class BotDocuments(UploadView):
    @route("List the documents of a bot and of its chats", lists=DocumentSerializer, query=DocumentQuerySerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        documents = Document.objects.filter(bot=get_object_or_404(Bot, id=bot_id), address="").select_related(
            "omission"
        )
        if chat_id := self.query(DocumentQuerySerializer).get("chat_id"):
            documents = documents.filter(chat=chat_id)
        return self.page(documents, DocumentSerializer, by="created_at")

    @route("Upload a document for the whole bot", takes=DocumentUploadSerializer, gives=DocumentSerializer, status=201)
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        values = self.uploaded(LARGEST, Unacceptable("file_too_large"), DocumentUploadSerializer)
        return Response(DocumentSerializer(upload_document(bot=bot, **values)).data, 201)


class OneDocument(WorkspaceView):
    @route("See how far a document has been read", gives=DocumentSerializer)
    def get(self, request: Request, document_id: UUID) -> Response:
        return Response(DocumentSerializer(get_object_or_404(Document, id=document_id)).data)

    @route("Describe a document, or let the bot send it", takes=DocumentChangeSerializer, gives=DocumentSerializer)
    def patch(self, request: Request, document_id: UUID) -> Response:
        document, values = get_object_or_404(Document, id=document_id), self.valid(DocumentChangeSerializer)
        self.refuse_other_chat(document.chat_id, "A document's chat cannot be changed.")
        return Response(DocumentSerializer(change_document(document=document, **values)).data)

    @route("Delete a document with its file and passages")
    def delete(self, request: Request, document_id: UUID) -> Response:
        delete_document(document=get_object_or_404(Document, id=document_id))
        return Response(status=204)


class DocumentFile(WorkspaceView):
    is_talking = True

    @route("Download a document", gives={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, document_id: UUID) -> FileResponse:
        document = get_object_or_404(Document, id=document_id)
        if self.key.talking_only and not _came_with_a_reply(document):
            raise Http404
        return download(document)


def _came_with_a_reply(document: Document) -> bool:
    """Whether the bot has sent it in an API session, and may send it still."""
    sent = SentFile.objects.filter(document_id=document.id, failed=False, message__chat__channel=HTTP)
    return sendable_of(document.bot_id).filter(id=document.id).exists() and sent.exists()


class Passages(WorkspaceView):
    @route("List a document's passages", lists=PassageSerializer)
    def get(self, request: Request, document_id: UUID) -> Response:
        passages = passages_of(get_object_or_404(Document, id=document_id)).select_related("document")
        return self.page(passages, PassageSerializer, by="position")
