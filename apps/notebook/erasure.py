"""Taking one fact, or one person's words, out of a chat's notes. Call with the chat locked."""

from collections.abc import Callable

from apps.chats.models import Chat, Person
from apps.notebook.models import Note, NoteVersion
from apps.notebook.notes import notes_of, show_version, versions_of

Test = Callable[[str], bool]


def forget_in_notes(chat: Chat, person: Person | None, names: Test, states: Test) -> tuple[int, set[int]]:
    """A note that is named goes whole. Any other loses those lines, in every version.

    Returns how many notes were touched, and the seqs of the messages that had put it there.
    """
    notes = notes_of(chat)
    if person:
        notes = notes.filter(id__in=NoteVersion.objects.filter(source__person=person, note__chat=chat).values("note"))
    touched, seqs = 0, set()
    for note in notes.select_related("source"):
        versions = list(versions_of(note))
        theirs = not person or note.source.person_id == person.id
        named = theirs and any(names(version.title) for version in versions)
        holding = versions if named else [version for version in versions if _drop_lines(version, states)]
        if not holding:
            continue
        touched += 1
        seqs |= {version.source.seq for version in (holding if named else holding[-1:]) if version.source}
        if named or not any(version.text for version in versions):
            note.delete()
        else:
            NoteVersion.objects.bulk_update(holding, ["text"], batch_size=100)
            show_version(note, versions[0])
    return touched, seqs


def undo_versions_by(chat: Chat, person: Person, before: int | None) -> None:
    """Later versions hold their words too. The notes that they began go with their messages."""
    theirs = NoteVersion.objects.filter(note__chat=chat, source__person=person, number__gt=1).order_by("-number")
    theirs = theirs.filter(source__seq__lt=before) if before else theirs
    for note_id, number in dict(theirs.values_list("note", "number")).items():
        note = Note.objects.get(id=note_id)
        NoteVersion.objects.filter(note=note, number__gte=number).delete()
        show_version(note, versions_of(note)[0])


def _drop_lines(version: NoteVersion, states: Test) -> bool:
    if not states(version.text):
        return False
    lines = version.text.splitlines()
    kept = [line for line in lines if not states(line)]
    version.text = "\n".join(kept).strip()
    return len(kept) < len(lines)
