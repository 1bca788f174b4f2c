"""Earlier releases erased without tombstones, and all that shows it is a gap in a chat's seqs.

Such a chat gets a tombstone of its own, so that an older message is quoted only if it is still stored.
"""

import hmac
import secrets
from typing import Any
from uuid import UUID

from django.db import migrations
from django.db.models import Func, OuterRef
from django.utils import timezone


def mark_chats_with_gaps(apps: Any, schema_editor: Any) -> None:
    messages = apps.get_model("chats", "Message").objects.filter(chat=OuterRef("id"))
    stored = messages.values(count=Func("seq", function="count"))
    chats = apps.get_model("chats", "Chat").objects.filter(channel="telegram", dormant=False)
    keys, tombstones = (apps.get_model("privacy", name).objects for name in ("TombstoneKey", "Tombstone"))
    for chat in chats.filter(last_seq__gt=stored):
        owner = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id}
        key, _ = keys.get_or_create(**owner, defaults={"secret": secrets.token_hex(32)})
        name = "\0".join(["chat", chat.channel, chat.external_id, chat.topic, chat.account])
        digest = UUID(bytes=hmac.digest(key.secret.encode(), name.encode(), "sha256")[:16])
        tombstones.create(**owner, digest=digest, at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("privacy", "0001_initial"), ("chats", "0010_replies_with_cards")]

    operations = [migrations.RunPython(mark_chats_with_gaps, migrations.RunPython.noop)]
