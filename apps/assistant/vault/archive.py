"""A bot's cards and notes as an Obsidian vault: a zip of Markdown files."""

import tempfile
import zipfile

from django.http import FileResponse
from django.utils import translation

from apps.assistant.vault.cards import write_cards
from apps.assistant.vault.markdown import plain
from apps.assistant.vault.notes import write_notes
from apps.bots.models import Bot
from apps.core.database import release_connection


def vault_of(bot: Bot) -> FileResponse:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as vault, translation.override(bot.language):
        sections = [*write_cards(vault, bot), *write_notes(vault, bot)]
        vault.writestr("Index.md", "\n\n".join([f"# {plain(bot.name)}", *sections]) + "\n")
    file.seek(0)
    release_connection()
    return FileResponse(file, as_attachment=True, filename=f"vault-{bot.id}.zip", content_type="application/zip")
