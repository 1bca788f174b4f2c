"""Members' notes on a chat. Nothing that builds a prompt or answers in a chat may read them."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.chats.locking import locked
from apps.chats.models import Chat, PrivateNote
from apps.core.errors import Refusal
from apps.core.text import without_tokens

LONGEST_NOTE = 4000
MOST_NOTES = 200


def private_notes_of(chat: Chat) -> QuerySet[PrivateNote]:
    return PrivateNote.objects.filter(chat=chat).order_by("-created_at")


def add_private_note(*, chat: Chat, text: str, by: Member) -> PrivateNote:
    with locked(chat):
        if private_notes_of(chat).count() >= MOST_NOTES:
            detail = _("A chat holds %(most)d private notes at most. Delete an old one first.")
            raise Refusal(detail % {"most": MOST_NOTES}, field="text")
        return PrivateNote.objects.create(
            workspace_id=chat.workspace_id, chat=chat, member=by, text=without_tokens(text)
        )


def edit_private_note(*, note: PrivateNote, text: str) -> None:
    note.text = without_tokens(text)
    PrivateNote.objects.filter(id=note.id).update(text=note.text)
