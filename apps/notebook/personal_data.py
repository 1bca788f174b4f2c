"""What the notebook holds about people: notes with their versions, and the failure log."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat
from apps.core.paging import each
from apps.core.text import one_line
from apps.notebook.erasure import forget_in_notes, lines_repeating, undo_versions_by
from apps.notebook.models import FailureLogEntry, Note, NoteVersion
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Candidate, Erasure, Forgetting
from apps.privacy.targets import LONGEST_CANDIDATE, RECENT_ROWS


class NotebookData(PersonalData):
    holds = ("notebook.Note", "notebook.NoteVersion", "notebook.FailureLogEntry")

    def candidates(self, chat: Chat, reach: Reach) -> Iterator[Candidate]:
        for entry in _failures(chat, reach).order_by("-created_at")[:RECENT_ROWS]:
            yield Candidate(entry.id, one_line(_words_of(entry))[:LONGEST_CANDIDATE])

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        changed = forget_in_notes(chat, forgetting.reach.person, forgetting.stated_in, names=forgetting.named_in)
        forgetting.removed["notes"] += len(changed)
        forgetting.sources.update(seq for seqs in changed.values() for seq in seqs)
        for entry in each(_failures(chat, forgetting.reach).select_related("source"), "id"):
            if entry.id in forgetting.target.picked or forgetting.named_in(_words_of(entry)):
                forgetting.sources.add(entry.source.seq)
                entry.delete()

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        if erasure.reach.person:
            undo_versions_by(chat, erasure.reach.person, erasure.reach.before)

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        """A note that another member or a schedule asked for may repeat what is gone."""
        if erasure.reach.person or erasure.own_words:
            lines = lines_repeating(chat, erasure)
            changed = forget_in_notes(chat, None, lambda line: line.strip() in lines)
            if isinstance(erasure, Forgetting):
                erasure.removed["notes"] += len(changed)

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        failures = each(_failures(chat, reach), "created_at", "id")
        return {
            "notes": (
                fields_of(version, "note_id", "number", "title", "text", "created_at")
                for note in each(Note.objects.filter(chat=chat).only("created_at"), "created_at", "id")
                for version in each(NoteVersion.objects.filter(reach.owns(), note=note), "number")
            ),
            "failure_log": (fields_of(entry, "what", "day", "reason", "why") for entry in failures),
        }


def _failures(chat: Chat, reach: Reach) -> QuerySet[FailureLogEntry]:
    return FailureLogEntry.objects.filter(reach.owns(), chat=chat)


def _words_of(entry: FailureLogEntry) -> str:
    return f"{entry.what} {entry.why}"
