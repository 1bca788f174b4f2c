from collections import defaultdict
from uuid import UUID
from zipfile import ZipFile

from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext as _

from apps.assistant.vault.markdown import for_a_file_name, front_matter, plain, wikilink
from apps.bots.models import Bot
from apps.core.text import one_line
from apps.notebook.models import Note, NoteVersion

AT_ONCE = 200


def write_notes(vault: ZipFile, bot: Bot) -> list[str]:
    """Write a file for each note, and return the index's paragraphs that list them."""
    first_title = NoteVersion.objects.filter(note=OuterRef("id")).order_by("number").values("title")[:1]
    notes = Note.objects.filter(bot=bot).select_related("chat").annotate(first_title=Subquery(first_title))
    ids = list(Note.objects.filter(bot=bot).order_by("-created_at").values_list("id", flat=True))
    links: defaultdict[tuple[str, UUID], list[str]] = defaultdict(list)
    for start in range(0, len(ids), AT_ONCE):
        for note in notes.filter(id__in=ids[start : start + AT_ONCE]).order_by("-created_at"):
            note.chat.bot = bot
            # The file name stays the same across exports, even after a change of title or time zone.
            name = one_line(f"{note.created_at:%Y-%m-%d} {for_a_file_name(note.first_title)} {note.code}")
            vault.writestr(f"Notes/{name}.md", _content(note))
            links[plain(note.chat.name), note.chat_id].append(f"- {wikilink(name, note.title)}")
    sections = [f"### {chat}\n\n" + "\n".join(lines) for (chat, _id), lines in sorted(links.items())]
    return sections and [f"## {_('Notes')}", *sections]


def _content(note: Note) -> str:
    made, changed = (at.astimezone(note.chat.zone) for at in (note.created_at, note.updated_at))
    about = {"title": note.title, "aliases": [note.title], "chat": one_line(note.chat.name)}
    return f"{front_matter(about | {'created': made, 'updated': changed, 'version': note.version})}\n\n{note.text}\n"
