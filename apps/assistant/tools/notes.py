from pydantic import Field

from apps.assistant.tools.base import Code, Tool, Turn
from apps.core.errors import Refusal
from apps.core.text import one_line
from apps.notebook.models import LONGEST_NOTE, LONGEST_TITLE, Note
from apps.notebook.notes import add_note, delete_note, find_notes, notes_of, write_version
from apps.search.excerpts import excerpt
from apps.search.terms import terms_of

FOUND = 5
LISTED = 20
LONGEST_EXCERPT = 200


class SaveNote(Tool):
    """Save a new note when the user asks you to note or write something down. It is dated for you."""

    name, writes, undone_by = "save_note", True, "delete_note"

    title: str = Field(max_length=LONGEST_TITLE, description="A few words.")
    text: str = Field(max_length=LONGEST_NOTE, description="Markdown, in the user's language. Leave nothing out.")

    def run(self, turn: Turn) -> str:
        return (
            f"Saved: {_heading(turn, add_note(turn.locked_chat, title=self.title, text=self.text, source=turn.source))}"
        )


class FindNotes(Tool):
    """Find this chat's notes by their words. The best match comes whole. With no query, list the latest."""

    name = "find_notes"

    query: str = Field("", max_length=500)

    def run(self, turn: Turn) -> str:
        if found := find_notes(turn.chat, self.query, FOUND):
            best, *others = found
            return "\n".join([*self._lines(turn, others, "Also found:"), "Best match:", _whole(turn, best)])
        heading = "Nothing matches. The latest notes:" if self.query else "The latest notes:"
        return "\n".join(self._lines(turn, list(notes_of(turn.chat)[:LISTED]), heading)) or "This chat has no notes."

    def _lines(self, turn: Turn, notes: list[Note], heading: str) -> list[str]:
        terms = terms_of(self.query)
        lines = [f"{_heading(turn, note)}: {excerpt(one_line(note.text), terms, LONGEST_EXCERPT)}" for note in notes]
        return [heading, *lines] if lines else []


class ReadNote(Tool):
    """Read one note whole."""

    name = "read_note"

    id: Code

    def run(self, turn: Turn) -> str:
        return _whole(turn, _note(turn, self.id))


class ReviseNote(Tool):
    """Change a note. Read it first. Its earlier versions are kept."""

    name, writes, asks_who_is_in_charge = "revise_note", True, True

    id: Code
    text: str = Field("", max_length=LONGEST_NOTE, description="The whole new text, in place of the old.")
    append: str = Field("", max_length=LONGEST_NOTE, description="Or lines to add at its end.")
    title: str = Field("", max_length=LONGEST_TITLE)

    def run(self, turn: Turn) -> str:
        if not (self.text or self.append or self.title):
            raise Refusal("Give text, append or title.")
        note = _note(turn, self.id)
        the_owners = turn.source.is_trigger and not turn.source.person_id
        if (self.text or self.title) and not (the_owners or turn.may_remove(note.source)):
            raise Refusal("Only its author or an admin can rewrite that note. Anyone can append to it.")
        text = f"{self.text or note.text}\n{self.append}".strip()
        write_version(turn.locked_chat, note, title=self.title or note.title, text=text, source=turn.source)
        return f"Saved: {_heading(turn, note)}"


class DeleteNote(Tool):
    """Delete a note with its versions, only when the user asks for that."""

    name, writes, asks_who_is_in_charge, for_schedules = "delete_note", True, True, False

    id: Code

    def run(self, turn: Turn) -> str:
        note = _note(turn, self.id)
        if not turn.may_remove(note.source):
            raise Refusal("Only its author or an admin can delete that note.")
        delete_note(note=note)
        return "Deleted."


def _note(turn: Turn, code: str) -> Note:
    for note in notes_of(turn.chat).filter(id__startswith=code):
        if note.code == code:
            return note
    raise Refusal("This chat has no such note. Get its id from find_notes.")


def _heading(turn: Turn, note: Note) -> str:
    made, changed = (f"{at.astimezone(turn.chat.zone):%Y-%m-%d}" for at in (note.created_at, note.updated_at))
    return f"id {note.code}, “{note.title}”, of {made}" + f", version {note.version} of {changed}" * (note.version > 1)


def _whole(turn: Turn, note: Note) -> str:
    return f"{_heading(turn, note)}\n{note.text}"


TOOLS = [SaveNote, FindNotes, ReadNote, ReviseNote, DeleteNote]
