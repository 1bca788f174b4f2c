"""An earlier import kept no record of what it stored. Each chat is given to every import that may have begun it.

Imports ran one at a time, in order, so a chat counts against the first that still has chats to account for.
"""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import F

LONGEST_WAIT = timedelta(days=2)


def fill(apps: Any, _: Any) -> None:
    imports, parts, spans = (apps.get_model("imports", name)._base_manager for name in ("Import", "Part", "Span"))
    imports.update(confirmed_at=F("created_at"))
    imports.filter(status="done").update(kind="chats")
    for bot_id in imports.values_list("bot", flat=True).distinct():
        uploads = list(imports.filter(bot=bot_id, messages__gt=0).order_by("created_at"))
        left = {one.id: one.chats if one.status == "done" else float("inf") for one in uploads}
        chats = apps.get_model("chats", "Chat")._base_manager.filter(bot=bot_id, channel="import", last_seq__gt=0)
        for number, chat in enumerate(chats.order_by("created_at")):
            waited = ((one, chat.created_at - one.created_at) for one in uploads if left[one.id])
            possible = [one for one, wait in waited if timedelta() <= wait < LONGEST_WAIT]
            for first in possible[:1]:
                left[first.id] -= 1
            for upload in possible:
                if upload.status in ("done", "failed"):  # One that is under way lists its own.
                    part = parts.create(
                        workspace_id=chat.workspace_id,
                        upload=upload,
                        number=number,
                        chat=chat,
                        external_id=chat.external_id,
                        title=chat.title,
                        kind="group" if chat.is_group else "private",
                        outcome="stored",
                        **dict.fromkeys(("messages", "position", "added"), chat.last_seq),
                    )
                    spans.create(workspace_id=chat.workspace_id, part=part, first=1, last=chat.last_seq)


class Migration(migrations.Migration):
    dependencies = [("imports", "0002_parts_and_sync")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
