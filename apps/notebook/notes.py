"""Writing, revising and finding a chat's notes."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_plus
from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Message
from apps.core.errors import Conflict, Refusal
from apps.core.text import one_line, without_tokens
from apps.notebook.models import LONGEST_NOTE, Note, NoteVersion
from apps.search.queries import word_scores
from apps.search.ranking import best_first
from apps.search.terms import keys_of, terms_of

MOST_OF_A_CHAT = 2000


def notes_of(chat: Chat) -> QuerySet[Note]:
    return Note.objects.filter(chat=chat).order_by("-updated_at")


def versions_of(note: Note) -> QuerySet[NoteVersion]:
    return NoteVersion.objects.filter(note=note).select_related("source", "member__user").order_by("-number")


def find_notes(chat: Chat, words: str, count: int) -> list[Note]:
    """The chat's notes that match the words in any inflection, the best match first."""
    ids = best_first(word_scores(notes_of(chat), terms_of(words), chat.bot_id))[:count]
    return sorted(notes_of(chat).filter(id__in=ids), key=lambda note: ids.index(note.id))


def holding(words: str, bot_id: UUID) -> Q:
    """A condition on notes: they contain the exact text, or all of its words in any inflection."""
    as_typed, keys = Q(title__icontains=words) | Q(text__icontains=words), keys_of(terms_of(words), bot_id)
    return as_typed | Q(keys__contains=keys) if keys else as_typed


def add_note(chat: LockedChat, *, title: str, text: str, source: Message) -> Note:
    """Creates a note, or returns an identical one that the same person already has in the chat."""
    if same := notes_of(chat).filter(title=title, text=text, source__person=source.person_id).first():
        return same
    if notes_of(chat).count() >= MOST_OF_A_CHAT:
        raise Refusal(_("This chat has %(most)d notes, which is the limit.") % {"most": MOST_OF_A_CHAT})
    note = Note(workspace_id=chat.workspace_id, bot_id=chat.bot_id, chat=chat, source=source)
    write_version(chat, note, title=title, text=text, source=source)
    return note


def edit_note(
    *, note: Note, title: str | None = None, text: str | None = None, by: Member, seen_version: int | None = None
) -> Note:
    require_plus(by.workspace)
    with locked(note.chat) as locked_chat:
        if (stored := Note.objects.filter(id=note.id).first()) is None:
            raise Outdated
        if seen_version not in (None, stored.version):
            raise Conflict(_("The note was changed while you were editing it."), field="seen_version")
        write_version(locked_chat, stored, title=title or stored.title, text=text or stored.text, member=by)
    return stored


def write_version(
    chat: LockedChat, note: Note, *, title: str, text: str, source: Message | None = None, member: Member | None = None
) -> None:
    assert note.chat_id == chat.id
    title, text = without_tokens(one_line(title)), without_tokens(text)
    if len(text) > LONGEST_NOTE:
        detail = _("This has %(show_value)d characters; the limit is %(limit_value)d.")
        raise Refusal(detail % {"show_value": len(text), "limit_value": LONGEST_NOTE}, field="text")
    if (title, text) != (note.title, note.text):
        version = NoteVersion(note=note, number=note.version + 1, title=title, text=text, source=source, member=member)
        version.workspace_id, version.created_at = note.workspace_id, timezone.now()
        show_version(note, version)
        version.save()


def show_version(note: Note, version: NoteVersion) -> None:
    """Copies the version's title and text to the note, and updates its search keys."""
    note.title, note.text, note.version, note.updated_at = (
        version.title,
        version.text,
        version.number,
        version.created_at,
    )
    note.keys = keys_of(terms_of(f"{note.title}\n{note.text}"), note.bot_id)
    note.length = len(note.keys)
    note.save()


def delete_note(*, note: Note) -> None:
    with locked(note.chat):
        Note.objects.filter(id=note.id).delete()
