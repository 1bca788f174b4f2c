"""Earlier releases stored a channel's direct messages as one group, with all its subscribers mixed.

Such a chat is kept for its owner to read, and closed: nothing more is answered or sent there. Its `account` keeps what
was learned in it from following people into their other chats.
"""

from typing import Any

from django.db import migrations, models
from django.db.models import F

# Telegram gives the chats of direct messages the ids from here down, and no other chat that a bot can see.
HIGHEST_ID = -2_002_147_483_649


def close_mixed_chats(apps: Any, schema_editor: Any) -> None:
    chats, messages = (apps.get_model("chats", name).objects for name in ("Chat", "Message"))
    groups = chats.filter(channel="telegram", is_group=True, dormant=False).values_list("id", "external_id")
    mixed = [chat_id for chat_id, number in groups if int(number) <= HIGHEST_ID]
    chats.filter(id__in=mixed).update(account=F("external_id"), blocked=True)
    messages.filter(chat__in=mixed, delivery="pending").update(delivery="failed")
    waiting = messages.filter(chat__in=mixed, seq__gt=F("chat__answered_seq"), addressed=True)
    waiting.exclude(kind="command", text__istartswith="/forget").update(addressed=False)


class Migration(migrations.Migration):
    dependencies = [("chats", "0010_replies_with_cards")]

    operations = [
        migrations.AlterField(
            model_name="chat",
            name="account",
            field=models.TextField(
                db_default="",
                default="",
                help_text=(
                    "Whose account a history came from, or the Telegram chat that holds a channel's direct messages."
                ),
            ),
        ),
        migrations.RunPython(close_mixed_chats, migrations.RunPython.noop),
    ]
