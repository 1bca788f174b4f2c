from django.db import migrations

SUMMARY_DATES = """
UPDATE memory_summary AS summary SET through_at = message.sent_at
FROM chats_message AS message JOIN chats_chat AS chat ON chat.id = message.chat_id
WHERE message.chat_id = summary.chat_id AND message.seq = summary.through_seq AND message.seq > chat.undated_seq
"""
# Each row of a draft's sheet gains its value's day and quotes.
DRAFT_ROWS = """
UPDATE memory_draft SET sheet = (
    SELECT jsonb_agg(fact || '[null, []]' ORDER BY place)
    FROM jsonb_array_elements(sheet) WITH ORDINALITY AS facts (fact, place)
) WHERE jsonb_array_length(sheet -> 0) = 7
"""
# The people table reads its numbers anew. That is left to the workers, so that a large installation starts at once.
OVERVIEW_JOBS = """
INSERT INTO core_job (workspace_id, kind, subject, queue)
SELECT workspace_id, 'overview', id, 'background' FROM bots_bot ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0007_summed_or_measured"), ("imports", "0004_undated_chats")]

    operations = [migrations.RunSQL(sql, migrations.RunSQL.noop) for sql in (SUMMARY_DATES, DRAFT_ROWS, OVERVIEW_JOBS)]
