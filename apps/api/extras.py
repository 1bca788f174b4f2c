"""The buttons and files of a reply."""

from typing import Any

from rest_framework import serializers

from apps.api.base import Plain
from apps.chats.models import Message


class ButtonSerializer(Plain):
    label = serializers.CharField()  # type: ignore[assignment]
    text = serializers.CharField(help_text="To press the button, send this as the session's next message.")


class SentFileSerializer(Plain):
    document_id = serializers.UUIDField(allow_null=True, help_text="Its content is at `documents/{id}/file/`.")
    name = serializers.CharField()
    failed = serializers.BooleanField(help_text="The model meant to send a file, and it did not go.")


def buttons_of(message: Message) -> list[dict[str, Any]]:
    return [{"label": label, "text": command or label} for label, command in message.buttons or ()]
