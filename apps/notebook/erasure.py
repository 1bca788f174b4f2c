"""Taking one fact, or one person's words, out of a chat's notes."""

import math
from collections.abc import Callable

from apps.chats.locking import LockedChat
from apps.chats.models import Person
from apps.core.paging import each
from apps.notebook.models import Note, NoteVersion
from apps.notebook.notes import notes_of, show_version, versions_of
from apps.privacy.requests import Erasure

Test = Callable[[str], bool]


def forget_in_notes(
    chat: LockedChat, person: Person | None, states: Test, *, names: Test | None = None
) -> dict[Note, set[int]]:
    """Deletes notes whose title matches `names`, and removes lines matching `states` from every version of others.

    With a person, only their notes are changed. Returns the changed notes, each with the seqs of the messages that had
    added the removed text.
    """
    notes, touched = notes_of(chat), {}
    for note in notes.filter(source__person=person) if person else notes:
        versions = list(versions_of(note))
        named = names and any(names(version.title) for version in versions)
        holding = versions if named else [version for version in versions if _drop_lines(version, states)]
        if not holding:
            continue
        touched[note] = {version.source.seq for version in (holding if named else holding[-1:]) if version.source}
        if named or not any(version.text for version in versions):
            notes.filter(id=note.id).delete()
        else:
            _rewrite(note, versions)
    return touched


def lines_repeating(chat: LockedChat, erasure: Erasure) -> set[str]:
    """The lines of notes that repeat what is erased, except those that were written before it was said."""
    found, older = set[str](), set[str]()
    for version in each(NoteVersion.objects.filter(note__chat=chat).select_related("source"), "id"):
        seq = version.source.seq if version.source else math.inf
        for line in _lines_of(version):
            if (erasure.revealed_in(line) and seq >= (erasure.changed_from or 0)) or erasure.retold_in(line, seq):
                found.add(line)
            elif erasure.revealed_in(line) or erasure.retold_in(line):
                older.add(line)
    return found - older


def undo_versions_by(chat: LockedChat, person: Person, before: int | None) -> None:
    """Deletes a person's versions of others' notes, and their lines from later versions. Their own notes cascade."""
    theirs = NoteVersion.objects.filter(note__chat=chat, source__person=person).exclude(note__source__person=person)
    ids = set((theirs.filter(source__seq__lt=before) if before else theirs).values_list("id", flat=True))
    for note in notes_of(chat).filter(id__in=theirs.values("note")):
        kept: list[NoteVersion] = []
        added: set[str] = set()
        for version in versions_of(note).reverse():
            if version.id in ids:
                added |= _lines_of(version) - {line for earlier in kept for line in _lines_of(earlier)}
                continue
            version.text = "\n".join(line for line in version.text.splitlines() if line.strip() not in added).strip()
            version.title = kept[-1].title if version.title in added else version.title
            kept.append(version)
        versions_of(note).filter(id__in=ids).delete()
        _rewrite(note, kept[::-1])


def _lines_of(version: NoteVersion) -> set[str]:
    return {version.title, *map(str.strip, version.text.splitlines())} - {""}


def _drop_lines(version: NoteVersion, states: Test) -> bool:
    lines, title = version.text.splitlines(), version.title
    kept = [line for line in lines if not states(line)]
    version.text, version.title = "\n".join(kept).strip(), "…" if states(title) else title
    return len(kept) < len(lines) or version.title != title


def _rewrite(note: Note, versions: list[NoteVersion]) -> None:
    """Saves the versions, which must be ordered latest first, and updates the note to match the latest."""
    NoteVersion.objects.bulk_update(versions, ["title", "text"], batch_size=100)
    show_version(note, versions[0])
