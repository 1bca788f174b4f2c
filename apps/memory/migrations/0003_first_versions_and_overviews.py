from django.db import migrations

FIRST_PROMPT_VERSIONS = """
INSERT INTO bots_promptversion (workspace_id, bot_id, number, system_prompt, memory_prompt, created_at, fields)
SELECT workspace_id, id, 1, system_prompt, memory_prompt, now(), coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', id, 'label', label, 'hint', hint, 'daily', daily) ORDER BY position)
    FROM memory_field WHERE bot_id = bot.id AND position IS NOT NULL
), '[]')
FROM bots_bot AS bot WHERE prompt_version = 0;
UPDATE bots_bot SET prompt_version = 1 WHERE prompt_version = 0;
"""
# Left to the workers, so that a large installation starts at once.
OVERVIEW_JOBS = """
INSERT INTO core_job (workspace_id, kind, subject, queue)
SELECT workspace_id, 'overview', id, 'background' FROM bots_bot ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_pins_and_replays"), ("bots", "0002_versions_and_access"), ("core", "0001_initial")]

    operations = [migrations.RunSQL(sql, migrations.RunSQL.noop) for sql in (FIRST_PROMPT_VERSIONS, OVERVIEW_JOBS)]
