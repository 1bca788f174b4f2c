"""Marks the messages whose times an import made up, so that no model is told those as true."""

from django.db import migrations

_MARK = """
UPDATE chats_chat AS chat SET undated_seq = undated.last
FROM (
    SELECT part.chat_id, max(span.last) AS last
    FROM imports_part AS part
    JOIN imports_import AS upload ON upload.id = part.upload_id
    JOIN imports_span AS span ON span.part_id = part.id
    JOIN chats_message AS message ON message.chat_id = part.chat_id AND message.seq = span.last
    WHERE abs(extract(epoch FROM message.sent_at - (upload.created_at - interval '24 hours'))) < 0.001
    GROUP BY part.chat_id
) AS undated
WHERE chat.id = undated.chat_id
"""


class Migration(migrations.Migration):
    dependencies = [("imports", "0003_parts_of_earlier_imports"), ("chats", "0008_undated_history_and_private_notes")]

    operations = [migrations.RunSQL(_MARK, migrations.RunSQL.noop)]
