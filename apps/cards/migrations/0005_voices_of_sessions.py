"""Imported sessions counted as the owner's sources. They get the voices that the rest of their chats have."""

from importlib import import_module

from django.db import migrations

earlier = import_module("apps.cards.migrations.0004_voices_of_stored_cards")

# 0 is hearsay, 1 a user's words about themselves, and 2 the owner's sources.
VOICES = """
CREATE TEMPORARY TABLE live_chat AS
SELECT chat.id, max(wanted_seq) AS imported_seq FROM chats_chat AS chat JOIN cards_bookmark ON chat_id = chat.id
WHERE channel NOT IN ('import', 'playground') GROUP BY chat.id;

CREATE TEMPORARY TABLE admin_person AS
SELECT person.id FROM chats_person AS person
JOIN bots_standing AS standing USING (bot_id, channel, external_id)
JOIN accounts_member AS member ON member.id = standing.member_id AND member.role IN ('owner', 'editor');

CREATE TEMPORARY TABLE user_message AS
SELECT message.id, person_id FROM chats_message AS message JOIN live_chat ON live_chat.id = chat_id
WHERE seq <= imported_seq AND NOT EXISTS (SELECT FROM admin_person WHERE id = person_id)
AND message.id IN (SELECT message_id FROM cards_claim UNION SELECT message_id FROM cards_name);

ANALYZE live_chat, admin_person, user_message;

-- The users who may have come onto a card by a name or an @username that a session gave it.
CREATE TEMPORARY TABLE user_speaker AS
SELECT mention.id, card_id, person_id, account FROM cards_mention AS mention JOIN live_chat ON live_chat.id = chat_id
WHERE speaks AND NOT EXISTS (SELECT FROM admin_person WHERE id = person_id) AND card_id IN (
    SELECT card_id FROM cards_name JOIN cards_mention AS named ON named.id = mention_id
    WHERE voice = 2 AND NOT speaks AND message_id IN (SELECT id FROM user_message)
);

UPDATE cards_claim SET voice = lowest.voice FROM (
    SELECT wording, min((speaks AND mention.person_id IS NOT DISTINCT FROM said.person_id)::int)
    FROM cards_claim JOIN user_message AS said ON said.id = message_id
    JOIN cards_mention AS mention ON mention.id = mention_id GROUP BY wording
) AS lowest (wording, voice) WHERE cards_claim.wording = lowest.wording AND cards_claim.voice > lowest.voice;

-- A speaker's names were never above their profile's, so one that is has been accepted by a member's merge.
UPDATE cards_name SET voice = 0 FROM user_message AS said, cards_mention AS mention
WHERE said.id = message_id AND mention.id = mention_id AND NOT speaks;

-- A subject that an admin has spoken of keeps its first name, whoever gave it.
UPDATE cards_name SET voice = 2 WHERE message_id IN (SELECT id FROM user_message) AND id IN (
    SELECT min(name.id) FROM cards_name AS name JOIN cards_mention AS mention ON mention.id = name.mention_id
    WHERE role = 'name' AND NOT speaks AND mention.id IN (SELECT mention_id FROM cards_claim WHERE voice = 2)
    GROUP BY mention.id
);
"""


class Migration(migrations.Migration):
    dependencies = [("cards", "0004_voices_of_stored_cards")]

    operations = [
        migrations.RunSQL(VOICES + earlier.NAMESAKES, migrations.RunSQL.noop),
        migrations.RunPython(earlier.spare_members_merges, migrations.RunPython.noop),
        migrations.RunSQL(earlier.SPLITS + earlier.STATEMENTS, migrations.RunSQL.noop),
    ]
