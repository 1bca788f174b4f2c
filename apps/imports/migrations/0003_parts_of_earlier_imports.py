"""An earlier import kept no record of what it stored. A chat is taken to be the last one's that was uploaded before it."""

from django.db import migrations

FILL = """
UPDATE imports_import SET confirmed_at = created_at, kind = CASE WHEN status = 'done' THEN 'chats' ELSE '' END;

WITH parts AS (
    INSERT INTO imports_part
        (workspace_id, upload_id, number, external_id, title, kind, messages, size, left_out, chat_id, position, added, outcome)
    SELECT chat.workspace_id, upload.id, row_number() OVER (PARTITION BY upload.id ORDER BY chat.created_at) - 1,
           chat.external_id, chat.title, CASE WHEN chat.is_group THEN 'group' ELSE 'private' END,
           chat.last_seq, 0, false, chat.id, chat.last_seq, chat.last_seq, 'stored'
    FROM chats_chat AS chat, LATERAL (
        SELECT id FROM imports_import WHERE bot_id = chat.bot_id AND status = 'done' AND created_at <= chat.created_at
        ORDER BY created_at DESC LIMIT 1
    ) AS upload
    WHERE chat.channel = 'import' AND chat.last_seq > 0
    RETURNING id, workspace_id, messages
)
INSERT INTO imports_span (workspace_id, part_id, first, last) SELECT workspace_id, id, 1, messages FROM parts;
"""


class Migration(migrations.Migration):
    dependencies = [("imports", "0002_parts_and_sync")]

    operations = [migrations.RunSQL(FILL, migrations.RunSQL.noop)]
