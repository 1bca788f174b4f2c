"""Pictures among a bot's documents. They are never decoded: the model knows one by its name and description."""

from pathlib import PurePosixPath
from typing import IO

from apps.core.jobs.enqueue import enqueue
from apps.knowledge.models import Document, Passage
from apps.search.apps import EMBED
from apps.search.queries import indexed

EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp")


def is_picture(content: IO[bytes]) -> bool:
    content.seek(0)
    start = content.read(12)
    return start.startswith((b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n")) or start[:4] + start[8:] == b"RIFFWEBP"


def index_description(picture: Document) -> None:
    """Makes the description the picture's one passage, so that it is searched like any other."""
    text = picture.description or PurePosixPath(picture.name).stem
    columns = indexed(f"{PurePosixPath(picture.name).stem} {picture.description}", picture.bot_id)
    Passage.objects.update_or_create(
        workspace_id=picture.workspace_id,
        bot_id=picture.bot_id,
        document=picture,
        position=0,
        defaults={"text": text, **columns},
    )
    enqueue(EMBED, picture.bot_id, picture.workspace_id)
