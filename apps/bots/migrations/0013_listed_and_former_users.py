"""Each listed id gets a row, and access that was taken away earlier stays away."""

from django.db import migrations

_LIST = """
INSERT INTO bots_standing (id, workspace_id, bot_id, channel, external_id, invited, blocked, created_at)
SELECT gen_random_uuid(), workspace_id, id, 'telegram', listed::text, false, false, created_at
FROM bots_bot, unnest(allowed_user_ids) AS listed
ON CONFLICT DO NOTHING
"""

# Taking access away left a row with no marks. These users have no access now, so nobody loses any.
_END = """
UPDATE bots_standing AS standing SET expires_at = now() FROM bots_bot AS bot
WHERE bot.id = standing.bot_id AND bot.access = 'listed' AND channel = 'telegram'
  AND NOT invited AND NOT blocked AND member_id IS NULL AND external_id <> ALL(bot.allowed_user_ids::text[])
"""


class Migration(migrations.Migration):
    dependencies = [("bots", "0012_ends_of_access")]

    operations = [migrations.RunSQL([_LIST, _END], migrations.RunSQL.noop)]
