from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.chats.models import Chat, PrivateNote
from apps.chats.private_notes import LONGEST_NOTE, add_private_note, edit_private_note, private_notes_of


class PrivateNoteSerializer(serializers.ModelSerializer[PrivateNote]):
    member_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = PrivateNote
        fields = ["id", "text", "member_id", "created_at"]


class PrivateNoteTextSerializer(Plain):
    text = serializers.CharField(max_length=LONGEST_NOTE)


class PrivateNotes(WorkspaceView):
    @route("List the members' private notes on a chat", lists=PrivateNoteSerializer)
    def get(self, request: Request, chat_id: UUID) -> Response:
        return self.page(private_notes_of(get_object_or_404(Chat, id=chat_id)), PrivateNoteSerializer, by="created_at")

    @route("Add a private note", takes=PrivateNoteTextSerializer, gives=PrivateNoteSerializer, status=201)
    def post(self, request: Request, chat_id: UUID) -> Response:
        chat = get_object_or_404(Chat, id=chat_id)
        note = add_private_note(chat=chat, by=self.member, **self.valid(PrivateNoteTextSerializer))
        return Response(PrivateNoteSerializer(note).data, 201)


class OnePrivateNote(WorkspaceView):
    @route("Change a private note", takes=PrivateNoteTextSerializer, gives=PrivateNoteSerializer)
    def patch(self, request: Request, privatenote_id: UUID) -> Response:
        note = get_object_or_404(PrivateNote, id=privatenote_id)
        edit_private_note(note=note, **self.valid(PrivateNoteTextSerializer))
        return Response(PrivateNoteSerializer(note).data)

    @route("Delete a private note")
    def delete(self, request: Request, privatenote_id: UUID) -> Response:
        get_object_or_404(PrivateNote, id=privatenote_id).delete()
        return Response(status=204)
