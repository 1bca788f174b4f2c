"""Earlier releases sent a person's broadcasts to their oldest chat, which may be a channel's direct messages.

Their own chat with the bot takes over those timers as they stand, so that no occurrence is lost or comes twice.
"""

from django.db import migrations

_MOVE = """
UPDATE schedules_timer SET chat_id = moved.own FROM (
    SELECT DISTINCT ON (timer.schedule_id, own.id) timer.id, own.id AS own
    FROM schedules_timer AS timer
    JOIN chats_chat AS direct ON direct.id = timer.chat_id AND direct.account <> '' AND NOT direct.is_group
    JOIN chats_chat AS own ON own.account = '' AND NOT own.dormant
        AND (own.bot_id, own.channel, own.external_id) = (direct.bot_id, direct.channel, direct.external_id)
    WHERE timer.broadcast
      AND NOT EXISTS (SELECT FROM schedules_timer WHERE schedule_id = timer.schedule_id AND chat_id = own.id)
    ORDER BY timer.schedule_id, own.id, direct.created_at
) AS moved WHERE schedules_timer.id = moved.id
"""


class Migration(migrations.Migration):
    dependencies = [("schedules", "0002_audiences"), ("chats", "0011_direct_messages")]

    operations = [migrations.RunSQL(_MOVE, migrations.RunSQL.noop)]
