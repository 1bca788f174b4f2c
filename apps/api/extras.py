"""The buttons and files of a reply."""

from typing import Any

from rest_framework import serializers

from apps.api.base import Plain
from apps.assistant.sessions import notices_after
from apps.chats.models import Message
from apps.knowledge.sending import files_of


class ButtonSerializer(Plain):
    label = serializers.CharField()  # type: ignore[assignment]
    text = serializers.CharField(help_text="To press the button, send this as the session's next message.")


class SentFileSerializer(Plain):
    document_id = serializers.UUIDField(allow_null=True, help_text="Its content is at `documents/{id}/file/`.")
    name = serializers.CharField()
    failed = serializers.BooleanField(help_text="The model meant to send a file, and it did not go.")


class MessagesWithFiles(serializers.ListSerializer[Any]):
    """Gives each message of a page its `files`, in one query."""

    def to_representation(self, data: Any) -> list[Any]:
        files = files_of(messages := list(data))
        for message in messages:
            message.files = files.get(message.id, [])
        return super().to_representation(messages)


def buttons_with(reply: Message) -> list[dict[str, Any]]:
    """For a caller, who gets a reply and its notices as one text."""
    return [button for message in (reply, *notices_after(reply)) for button in buttons_of(message)]


def buttons_of(message: Message) -> list[dict[str, Any]]:
    return [{"label": label, "text": command or label} for label, command in message.buttons or ()]
