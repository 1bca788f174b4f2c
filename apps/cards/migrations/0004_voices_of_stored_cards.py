from typing import Any

from django.db import migrations

from apps.cards.naming.identity import Identity, Likeness, compare, of_a_person

# 0 is hearsay, 1 a user's words about themselves, and 2, which every row has so far, the owner's sources.
VOICES = """
CREATE TEMPORARY TABLE live_chat AS
SELECT id, coalesce((SELECT max(wanted_seq) FROM cards_bookmark WHERE chat_id = chat.id), 0) AS imported_seq
FROM chats_chat AS chat
WHERE channel NOT IN ('import', 'playground') AND id IN (SELECT chat_id FROM cards_mention);

CREATE TEMPORARY TABLE admin_person AS
SELECT person.id FROM chats_person AS person
JOIN bots_standing AS standing USING (bot_id, channel, external_id)
JOIN accounts_member AS member ON member.id = standing.member_id AND member.role IN ('owner', 'editor');

CREATE TEMPORARY TABLE user_message AS
SELECT message.id, person_id, forwarded FROM chats_message AS message JOIN live_chat ON live_chat.id = chat_id
WHERE seq > imported_seq AND NOT EXISTS (SELECT FROM admin_person WHERE id = person_id)
AND message.id IN (SELECT message_id FROM cards_claim UNION SELECT message_id FROM cards_name);

CREATE TEMPORARY TABLE user_speaker AS
SELECT mention.id, card_id, person_id, account FROM cards_mention AS mention JOIN live_chat ON live_chat.id = chat_id
WHERE speaks AND NOT EXISTS (SELECT FROM admin_person WHERE id = person_id);

ANALYZE live_chat, admin_person, user_message, user_speaker;

UPDATE cards_claim SET voice = lowest.voice FROM (
    SELECT wording, min((speaks AND mention.person_id IS NOT DISTINCT FROM said.person_id AND NOT forwarded)::int)
    FROM cards_claim JOIN user_message AS said ON said.id = message_id
    JOIN cards_mention AS mention ON mention.id = mention_id GROUP BY wording
) AS lowest (wording, voice) WHERE cards_claim.wording = lowest.wording;

UPDATE cards_name SET voice = 1 WHERE mention_id IN (SELECT id FROM user_speaker);

UPDATE cards_name SET voice = (speaks AND mention.person_id IS NOT DISTINCT FROM said.person_id AND NOT forwarded)::int
FROM user_message AS said, cards_mention AS mention WHERE said.id = message_id AND mention.id = mention_id;

-- A subject that an admin has spoken of keeps its first name, whoever gave it.
UPDATE cards_name SET voice = 2 WHERE voice = 0 AND id IN (
    SELECT min(name.id) FROM cards_name AS name JOIN cards_mention AS mention ON mention.id = name.mention_id
    WHERE role = 'name' AND NOT speaks AND mention.id IN (SELECT mention_id FROM cards_claim WHERE voice = 2)
    GROUP BY mention.id
);

-- Only a username may begin with an @, since it now proves who somebody is.
UPDATE cards_name SET text = replace(text, '@', '')
FROM user_speaker JOIN chats_person AS person ON person.id = person_id
WHERE mention_id = user_speaker.id AND role = 'profile' AND text <> '@' || username AND text LIKE '%@%'
AND (text = person.name OR text !~ '^@\\w+$');
"""

# A user who came onto one of the owner's cards by a name alone gets a card of their own, and a suggestion.
NAMESAKES = """
CREATE TEMPORARY TABLE namesake AS
WITH owners_name AS (
    SELECT card_id, account, lower(text) AS text
    FROM cards_name JOIN cards_mention AS mention ON mention.id = mention_id
    WHERE voice = 2 AND card_id IN (SELECT card_id FROM user_speaker)
)
SELECT gen_random_uuid() AS id, card_id, account FROM user_speaker AS speaker
WHERE card_id IN (SELECT card_id FROM owners_name) GROUP BY card_id, account
HAVING NOT bool_or(EXISTS (
    SELECT FROM owners_name AS known WHERE known.card_id = speaker.card_id AND (
        known.account = speaker.account OR known.text IN (
            SELECT lower(text) FROM cards_name WHERE mention_id = speaker.id AND role = 'profile' AND text LIKE '@%'
        )
    )
));
"""

NAMES = """
SELECT account = %(account)s, text, role
FROM cards_name JOIN cards_mention AS mention ON mention.id = mention_id
WHERE card_id = %(card)s AND role NOT IN ('id', 'hint')
UNION SELECT false, own_title, 'name' FROM cards_card WHERE id = %(card)s AND own_title <> ''
"""

SPLITS = """
INSERT INTO cards_card (id, workspace_id, bot_id, kind, own_title, own_keys, filed_under, statements, created_at)
SELECT namesake.id, workspace_id, bot_id, kind, '', '{}', '', 0, now()
FROM namesake JOIN cards_card AS card ON card.id = card_id;

INSERT INTO cards_match (id, workspace_id, bot_id, card_id, other_id, apart, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, card_id, namesake.id, false, now()
FROM namesake JOIN cards_card AS card ON card.id = card_id;

UPDATE cards_mention AS mention SET card_id = namesake.id FROM user_speaker AS speaker
JOIN namesake USING (card_id, account) WHERE mention.id = speaker.id;

UPDATE cards_claim SET statement = md5(statement::text || namesake.id)::uuid
FROM cards_mention AS mention JOIN namesake ON namesake.id = mention.card_id WHERE mention.id = mention_id;

UPDATE cards_card AS card SET filed_as_id = NULL
FROM cards_name AS name JOIN cards_mention AS mention ON mention.id = name.mention_id
WHERE name.id = filed_as_id AND mention.card_id IN (SELECT id FROM namesake);
"""

# What a lower voice added to a statement, or reported done, becomes a statement of its own.
STATEMENTS = """
UPDATE cards_claim AS claim SET statement = md5(claim.statement::text || claim.voice)::uuid
FROM (
    SELECT DISTINCT ON (statement) statement, voice, keys, done, said_at FROM cards_claim
    WHERE statement IN (SELECT statement FROM cards_claim WHERE voice < 2) ORDER BY statement, voice DESC, said_at, seq
) AS highest
WHERE claim.statement = highest.statement AND claim.voice < highest.voice AND claim.said_at >= highest.said_at
AND (claim.keys, claim.done) <> (highest.keys, highest.done) AND (claim.voice = 0 OR claim.aspect = '');

UPDATE cards_card AS card SET (statements, last_said_at) = (
    SELECT count(DISTINCT statement), max(said_at) FROM (
        SELECT statement, said_at FROM cards_claim JOIN cards_mention AS m ON m.id = mention_id WHERE card_id = card.id
        UNION ALL
        SELECT statement, said_at FROM cards_claim JOIN cards_mention AS m ON m.id = other_id WHERE card_id = card.id
    ) AS said
) WHERE id IN (
    SELECT card_id FROM cards_mention JOIN live_chat ON live_chat.id = chat_id UNION SELECT card_id FROM namesake
);

DROP TABLE live_chat, admin_person, user_message, user_speaker, namesake;
"""


def spare_members_merges(apps: Any, schema_editor: Any) -> None:
    """Only a shared surname or nickname ever joined two cards by itself. Any other merge was a member's, and stays."""
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT id, card_id, account FROM namesake")
        for one, card, account in cursor.fetchall():
            cursor.execute(NAMES, {"card": card, "account": account})
            theirs, others = list[Identity](), list[Identity]()
            for is_theirs, text, role in cursor.fetchall():
                identity = of_a_person(text, is_alias=role == "alias", is_profile=role == "profile")
                (theirs if is_theirs else others).append(identity)
            if all(compare(name, other) < Likeness.LIKELY for name in theirs for other in others):
                cursor.execute("DELETE FROM namesake WHERE id = %s", [one])


class Migration(migrations.Migration):
    dependencies = [("cards", "0003_voices")]

    operations = [
        migrations.RunSQL(VOICES + NAMESAKES, migrations.RunSQL.noop),
        migrations.RunPython(spare_members_merges, migrations.RunPython.noop),
        migrations.RunSQL(SPLITS + STATEMENTS, migrations.RunSQL.noop),
    ]
