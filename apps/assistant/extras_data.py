"""What the buttons and files of replies hold about people."""

from collections.abc import Mapping, Sequence
from typing import Any

from apps.chats.buttons import answers_under, with_answers
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.knowledge.models import SentFile
from apps.knowledge.sending import files_of
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure


class ExtrasData(PersonalData):
    holds = ("knowledge.SentFile",)

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        # An answer may state what was erased although the text above it does not.
        with_answers(Message.objects.filter(chat=chat, kind=Message.Kind.DIALOG)).update(buttons=None)

    def export_messages(self, chat: Chat, messages: Sequence[Message]) -> Mapping[int, Mapping[str, Any]]:
        files = files_of(messages)
        extras = {
            message.seq: {"buttons": answers_under(message), "files": [one.name for one in files.get(message.id, ())]}
            for message in messages
        }
        return {seq: {key: some for key, some in both.items() if some} for seq, both in extras.items()}

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        SentFile.objects.filter(message__in=messages).delete()
