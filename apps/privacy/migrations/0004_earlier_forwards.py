"""Forwards were stored without their authors. One that repeats a stored message word for word gets that one's."""

from django.db import migrations

# A short text, or one that two people have written, could be anybody's.
AUTHORS = """
INSERT INTO privacy_forward (workspace_id, bot_id, message_id, in_quote, author, name, sent_at)
WITH said AS MATERIALIZED (
    SELECT message.id, message.workspace_id, bot_id, md5(text) AS digest, forwarded, sent_at, name,
           CASE WHEN person.external_id ~ '^-?[0-9]+$' THEN person.external_id ELSE '' END AS author
    FROM chats_message AS message JOIN chats_person AS person ON person.id = person_id
    WHERE channel IN ('telegram', 'import') AND length(text) >= 20
), original AS (
    SELECT bot_id, digest, max(author) AS author, min(name) AS name, min(sent_at) AS sent_at FROM said
    WHERE NOT forwarded AND (bot_id, digest) IN (SELECT bot_id, digest FROM said WHERE forwarded)
    GROUP BY bot_id, digest HAVING count(DISTINCT coalesce(nullif(author, ''), name)) = 1
)
SELECT workspace_id, bot_id, id, false, original.author,
       CASE WHEN original.author = '' THEN original.name ELSE '' END, original.sent_at
FROM said JOIN original USING (bot_id, digest)
WHERE forwarded AND said.sent_at >= original.sent_at
AND CASE WHEN original.author = '' THEN said.name <> original.name ELSE said.author <> original.author END
"""


class Migration(migrations.Migration):
    dependencies = [("privacy", "0003_forwards")]

    operations = [migrations.RunSQL(AUTHORS, migrations.RunSQL.noop)]
