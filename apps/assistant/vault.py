"""A bot's notes as an Obsidian vault: a zip of Markdown files."""

import json
import re
import tempfile
import zipfile
from collections import defaultdict
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.http import FileResponse
from django.utils import translation
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.core.text import one_line
from apps.notebook.models import Note, NoteVersion

AT_ONCE = 200
LONGEST_NAME = 120  # Bytes: file systems count those.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*#^\[\]]')  # For Windows, or inside a wikilink.


def vault_of(bot: Bot) -> FileResponse:
    first_title = NoteVersion.objects.filter(note=OuterRef("id")).order_by("number").values("title")[:1]
    notes = Note.objects.filter(bot=bot).select_related("chat").annotate(first_title=Subquery(first_title))
    ids = list(Note.objects.filter(bot=bot).order_by("-created_at").values_list("id", flat=True))
    links: defaultdict[tuple[str, UUID], list[str]] = defaultdict(list)
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as vault, translation.override(bot.language):
        for start in range(0, len(ids), AT_ONCE):
            for note in notes.filter(id__in=ids[start : start + AT_ONCE]).order_by("-created_at"):
                note.chat.bot = bot
                name = _file_name(note, note.first_title)
                vault.writestr(f"Notes/{name}.md", _content(note))
                links[_plain(note.chat.name), note.chat_id].append(f"- [[{name}|{_plain(note.title) or name}]]")
        sections = (f"### {chat}\n\n" + "\n".join(lines) for (chat, _id), lines in sorted(links.items()))
        vault.writestr("Index.md", "\n\n".join([f"# {_plain(bot.name)}", f"## {_('Notes')}", *sections]) + "\n")
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"vault-{bot.id}.zip", content_type="application/zip")


def _file_name(note: Note, title: str) -> str:
    """The same in every export: a new title, a namesake or a new time zone changes nothing."""
    words = _plain(title).encode()[:LONGEST_NAME].decode(errors="ignore")
    return one_line(f"{note.created_at:%Y-%m-%d} {words} {note.code}")


def _content(note: Note) -> str:
    made, changed = (
        at.astimezone(note.chat.zone).isoformat(timespec="seconds") for at in (note.created_at, note.updated_at)
    )
    texts = {"title": note.title, "aliases": [note.title], "chat": one_line(note.chat.name)}
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in texts.items()]  # JSON is YAML too.
    lines += [f"created: {made}", f"updated: {changed}", f"version: {note.version}"]
    return "\n".join(
        ["---", *(re.sub(r"[\x7f-\x9f\ufffe\uffff]", "", line) for line in lines), "---", "", note.text, ""]
    )


def _plain(text: str) -> str:
    return one_line(_UNSAFE.sub(" ", text))
