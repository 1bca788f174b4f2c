"""The time of a forward's original was stored only for erasure. Now its message has it too."""

from django.db import migrations

TIMES = """
UPDATE chats_message AS message SET written_at = forward.sent_at FROM privacy_forward AS forward
WHERE forward.message_id = message.id AND NOT in_quote AND forward.sent_at > 'epoch'
"""


class Migration(migrations.Migration):
    dependencies = [("privacy", "0004_earlier_forwards"), ("chats", "0013_forwards_and_links")]

    operations = [migrations.RunSQL(TIMES, migrations.RunSQL.noop)]
