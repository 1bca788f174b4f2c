"""A bot with any number of chats, written straight into Postgres, and the pages that show it."""

from django import db
from django_scopes import scopes_disabled

from apps.asking.models import Inquiry
from apps.bots.models import Bot
from apps.bots.starters import starters
from apps.chats.activity import count_some
from apps.chats.models import Chat, Message
from apps.memory.overview import refresh_bot
from tests.support import rows

# Each chat is ten days of fitness coaching: a reply to every message, a memory version for each day, a summary,
# a model call for each message, and in every tenth chat a skipped message, a reply that failed, and a thumb down.
# Everyone came by an invite link and sent a document, and each chat has a rule, a note, a reminder, a line in
# the failure log and an open item.
_FILL = """
INSERT INTO chats_chat (id, workspace_id, bot_id, channel, external_id, topic, title, is_group, last_seq, answered_seq,
                        created_at, last_message_at)
SELECT gen_random_uuid(), {workspace}, {bot}, 'telegram', n, '', 'Клиент ' || md5(n::text), false, {messages},
       {messages} - 1, now() - interval '60 days', now() - make_interval(days => n % 20, secs => n)
FROM generate_series(1, {chats}) AS n;
CREATE TEMPORARY TABLE chat ON COMMIT DROP AS
SELECT *, external_id::int AS n, gen_random_uuid() AS person FROM chats_chat WHERE bot_id = {bot};
INSERT INTO chats_person (id, workspace_id, bot_id, channel, external_id, name, username)
SELECT person, workspace_id, bot_id, channel, external_id, title, 'user' || n FROM chat;
INSERT INTO chats_message (id, workspace_id, chat_id, seq, role, kind, text, external_id, sent_at, withheld, person_id,
                           addressed, attachment, forwarded, quote, quote_of, quote_author, answers_seq, trace,
                           delivery)
SELECT gen_random_uuid(), workspace_id, id, seq, CASE WHEN asks THEN 'user' ELSE 'assistant' END, 'dialog',
       'Сегодня была тренировка, а потом длинная прогулка по парку: ' || md5(n || ' ' || seq), seq,
       last_message_at - make_interval(days => ({messages} - seq) * 10 / {messages}, secs => ({messages} - seq) * 2),
       false, CASE WHEN asks THEN person END, asks, '', false, '', '', '', CASE WHEN NOT asks THEN seq - 1 END,
       CASE WHEN NOT asks THEN jsonb_build_object(
           'prompt_version', 1, 'memory_version', 9, 'messages', jsonb_build_array(seq - 3, seq - 2, seq - 1)) END,
       CASE WHEN asks THEN '' WHEN seq = 2 AND n % 10 = 1 THEN 'failed' ELSE 'sent' END
FROM chat, generate_series(1, {messages}) AS seq, LATERAL (SELECT seq % 2 = 1 AS asks) AS side ORDER BY seq;
INSERT INTO memory_memory (workspace_id, chat_id, cursor, version, edited_seq, failures)
SELECT workspace_id, id, answered_seq, 10, 0, 0 FROM chat;
INSERT INTO memory_version (workspace_id, chat_id, number, author, seq, created_at)
SELECT workspace_id, id, number, 'model', number * {messages} / 10, last_message_at - make_interval(days => 10 - number)
FROM chat, generate_series(1, 10) AS number;
CREATE TEMPORARY TABLE fact ON COMMIT DROP AS
SELECT gen_random_uuid() AS id, chat.workspace_id, chat_id, version.id AS version, field.id AS field, seq - 1 AS seq,
       CASE WHEN daily THEN version.created_at::date END AS day,
       CASE WHEN hint LIKE '%число%' THEN ((n * 7 + number) % 90)::text
            ELSE 'Бег в парке ' || md5(n || label) END AS value
FROM chat JOIN memory_version AS version ON chat_id = chat.id
JOIN memory_field AS field ON field.bot_id = chat.bot_id AND (daily OR number = 1);
INSERT INTO memory_entry (id, workspace_id, chat_id, field_id, note, label, day, value, created_at, updated_at)
SELECT id, workspace_id, chat_id, field, '', '', day, value, now(), now() FROM fact;
INSERT INTO memory_revision (workspace_id, version_id, field_id, note, label, day, value, source_seqs)
SELECT workspace_id, version, field, '', '', day, value, ARRAY[seq] FROM fact ORDER BY version;
INSERT INTO memory_source (workspace_id, entry_id, message_id)
SELECT fact.workspace_id, fact.id, message.id FROM fact JOIN chats_message AS message USING (chat_id, seq);
INSERT INTO memory_summary (id, workspace_id, chat_id, through_seq, known, discussing, created_at)
SELECT gen_random_uuid(), workspace_id, id, 9, ARRAY['Бегает по утрам'], ARRAY['План на неделю'], now() FROM chat;
INSERT INTO memory_skip (workspace_id, chat_id, message_id, cause)
SELECT chat.workspace_id, chat.id, message.id, 'model_bad_answer'
FROM chat JOIN chats_message AS message ON chat_id = chat.id AND seq = 3 WHERE n % 10 = 1;
INSERT INTO chats_reaction (workspace_id, bot_id, message_id, reader, liked, at)
SELECT chat.workspace_id, bot_id, message.id, chat.external_id, false, sent_at
FROM chat JOIN chats_message AS message ON chat_id = chat.id AND seq = 4 WHERE n % 10 = 1;
INSERT INTO billing_usage (workspace_id, bot_id, chat_id, purpose, model, input_tokens, output_tokens, cost,
                           milliseconds, failure, at)
SELECT chat.workspace_id, bot_id, chat_id, CASE WHEN role = 'user' THEN 'memory' ELSE 'reply' END, 'talker', 700, 60,
       0.0001, 900, '', sent_at
FROM chat JOIN chats_message ON chat_id = chat.id;
INSERT INTO billing_dailyusage (workspace_id, day, bot_id, purpose, model, own_key, calls, input_tokens, output_tokens,
                                cost)
SELECT workspace_id, at::date, bot_id, purpose, model, false, count(*), sum(input_tokens), sum(output_tokens), sum(cost)
FROM billing_usage WHERE bot_id = {bot} GROUP BY 1, 2, 3, 4, 5;
INSERT INTO knowledge_rule (id, workspace_id, bot_id, chat_id, title, text, always, created_at, keys, length,
                            vector_model, vector_size)
SELECT gen_random_uuid(), workspace_id, bot_id, CASE WHEN n % 5 > 0 THEN id END, 'Правило ' || n, 'Считай в граммах.',
       false, created_at, '{{}}', 0, '', 0 FROM chat;
INSERT INTO knowledge_document (id, workspace_id, bot_id, chat_id, name, size, digest, status, cause, percent, pages,
                                scanned_pages, replacing, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, id, 'План.pdf', 9000, '', 'done', '', 100, 3, 0, false, created_at
FROM chat;
INSERT INTO notebook_note (id, workspace_id, bot_id, chat_id, source_id, title, text, version, keys, length, created_at,
                           updated_at)
SELECT gen_random_uuid(), chat.workspace_id, bot_id, chat_id, message.id, 'План ' || n, text, 1, '{{}}', 0,
       sent_at, sent_at
FROM chat JOIN chats_message AS message ON chat_id = chat.id AND seq = 1;
INSERT INTO notebook_setback (id, workspace_id, bot_id, chat_id, source_id, what, day, reason, why, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, chat_id, source_id, 'Пробежка', created_at, 'tired', '', created_at
FROM notebook_note WHERE bot_id = {bot};
INSERT INTO schedules_schedule (id, workspace_id, bot_id, chat_id, source_id, title, text, is_prompt, private_only,
                                active, created_at, repeat, time, weekdays, since)
SELECT id, workspace_id, bot_id, chat_id, source_id, '', 'Разминка', false, false, true, created_at, 'daily', '08:00',
       '{{}}', now() FROM notebook_note WHERE bot_id = {bot};
INSERT INTO schedules_timer (workspace_id, bot_id, schedule_id, chat_id, broadcast, is_prompt, due_at, wake_at, zone,
                             sent)
SELECT workspace_id, bot_id, id, chat_id, false, false, now() + interval '1 day', now() + interval '1 day', 'UTC', 3
FROM schedules_schedule WHERE bot_id = {bot};
INSERT INTO attention_item (id, workspace_id, bot_id, chat_id, message_id, kind, alert_title, detail, quote_start,
                            created_at, repeated_at)
SELECT id, workspace_id, bot_id, chat_id, source_id, 'unanswered', '', '', 0, created_at, created_at
FROM notebook_note WHERE bot_id = {bot};
INSERT INTO asking_inquiry (id, workspace_id, bot_id, question, words, days, created_at, searched_at, finished_at,
                            channel, external_id, chats, chats_missed, messages, by_words_alone, shortlisted, left_out,
                            read, unread, calls, not_widened, about_silence, cause)
SELECT gen_random_uuid(), workspace_id, bot_id, 'Кто гулял?', '{{}}', '{{}}', last_message_at, now(), now(), '', '',
       {chats}, 0, 500, 0, 500, 0, 500, 0, 21, false, false, '' FROM chat WHERE n <= 30;
INSERT INTO asking_candidate (workspace_id, inquiry_id, message_id, tries, matches, quote_start, quote_end)
SELECT chat.workspace_id, inquiry.id, message.id, 1, true, 0, 7
FROM chat JOIN chats_message AS message ON chat_id = chat.id AND seq IN (1, 3)
JOIN asking_inquiry AS inquiry USING (bot_id) WHERE n <= 250;
INSERT INTO bots_standing (id, workspace_id, bot_id, channel, external_id, invited, blocked, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, channel, external_id, true, false, last_message_at FROM chat;
"""


def crowded_bot(owner, *, chats, messages):
    """`messages` is per chat, and a multiple of 20. A rebuild and a fill have been started and cancelled."""
    starter = starters()["fitness-coach.ru"]
    bot = owner.bot(**starter.values, daily_fields=starter.daily_fields)
    values = {"workspace": f"'{owner.member.workspace_id}'::uuid", "bot": f"'{bot.id}'::uuid"}
    with scopes_disabled():
        stored = Bot.objects.get(id=bot.id)
        with db.transaction.atomic(), db.connection.cursor() as cursor:
            for statement in _FILL.format(**values, chats=chats, messages=messages).split(";\n"):
                cursor.execute(statement or "SELECT 1")
            cursor.execute("ANALYZE")  # Autovacuum cannot see these rows, and a plan for empty tables takes too long.
            refresh_bot(stored)
        while count_some(stored):
            pass
    owner.call("POST", f"bots/{bot.id}/rebuild/")
    owner.call("DELETE", f"bots/{bot.id}/rebuild/")
    owner.call("POST", f"bots/{bot.id}/fill/", {"field_ids": [bot.get("")["memory_fields"][0]["id"]]})
    owner.call("DELETE", f"bots/{bot.id}/fill/")
    return bot


def pages_of(bot):
    """By name, the address of every page whose content could grow with the bot."""
    chat = rows(Chat).get(bot=bot.id, external_id="1")
    reply = rows(Message).filter(chat=chat).latest("seq")
    fields = {field["label"]: field["id"] for field in bot.get("")["memory_fields"]}
    of_bot, of_chat, workspace = f"/bots/{bot.id}/", f"/chats/{chat.id}/", bot.owner.member.workspace_id
    audience = f"to=private&silent_days=7&field={fields['Цель']}&test=contains&value=бег"
    return {
        "Bots": "/",
        "New bot": "/bots/new/",
        "Playground": of_bot,
        "Inbox": f"/workspaces/{workspace}/inbox/",
        "Inbox of a bot, last page": f"{of_bot}attention/?page=9999",
        "Alerts": f"{of_bot}alerts/",
        "Web chat": f"{of_bot}web-chat/",
        "MCP servers": f"{of_bot}mcp-servers/",
        "Digest": f"{of_bot}digest/",
        "People": f"{of_bot}chats/",
        "People, last page": f"{of_bot}chats/?page=9999",
        "People, sorted by a number": f"{of_bot}chats/?sort=-{fields['Вес']}",
        "People, sorted by a text": f"{of_bot}chats/?sort={fields['Цель']}",
        "People, sorted by name": f"{of_bot}chats/?sort=name",
        "People, search that finds all": f"{of_bot}chats/?q=парке",
        "People, search that finds one": f"{of_bot}chats/?q={chat.title.split()[1]}",
        "People, search by username": f"{of_bot}chats/?q=@user1",
        "People, filter by a number": f"{of_bot}chats/?field={fields['Вес']}&test=at_least&value=10",
        "People, filter by a text": f"{of_bot}chats/?field={fields['Цель']}&test=contains&value=бег",
        "People, silent for 7 days": f"{of_bot}chats/?silent_days=7",
        "People, failed updates": f"{of_bot}chats/?state=skipped",
        "Questions": f"{of_bot}questions/",
        "Answer": rows(Inquiry).filter(bot=bot.id).first().get_absolute_url(),
        "Prompts": f"{of_bot}prompts/",
        "Prompt versions": f"{of_bot}prompts/versions/",
        "Fill": f"{of_bot}fill/?field={fields['Цель']}",
        "Fill of a daily field": f"{of_bot}fill/?field={fields['Вес']}",
        "Rebuild": f"{of_bot}rebuild/",
        "Rules": f"{of_bot}rules/",
        "Rules from chats": f"{of_bot}rules/?show=chats",
        "Documents from chats": f"{of_bot}documents/?show=chats",
        "Sites": f"{of_bot}sites/",
        "Tools": f"{of_bot}tools/",
        "Schedules": f"{of_bot}schedules/",
        "Schedules from chats": f"{of_bot}schedules/?show=chats",
        "Schedule for an audience": f"{of_bot}schedules/?{audience}",
        "An audience's count": f"{of_bot}audience/?{audience}",
        "The count of all chats": f"{of_bot}audience/?to=all",
        "Notes": f"{of_bot}notes/",
        "Failure log": f"{of_bot}failure-log/",
        "Access": f"{of_bot}access/",
        "Health": f"{of_bot}health/",
        "Settings": f"{of_bot}settings/",
        "Delete the bot": f"{of_bot}delete/",
        "Dialog": of_chat,
        "Search": f"{of_chat}search/?q=прогулки",
        "Entry": f"{of_chat}memory/?label=Цель",
        "Timeline": f"{of_chat}timeline/",
        "Diary": f"{of_chat}diary/",
        "Summaries": f"{of_chat}summaries/",
        "Data": f"{of_chat}data/",
        "Why this reply": f"/messages/{reply.id}/why/",
        "Members": f"/workspaces/{workspace}/members/",
        "Billing": f"/workspaces/{workspace}/billing/",
        "Usage": f"/workspaces/{workspace}/usage/",
        "Models": f"/workspaces/{workspace}/models/",
        "API keys": "/keys/",
        "Account": "/account/",
    }


def queries_for(browser, path):
    counted = []
    browser.get(path)  # The first search of a chat indexes it.
    with db.connection.execute_wrapper(lambda run, *statement: (counted.append(1), run(*statement))[1]):
        assert browser.get(path).status_code == 200, path
    return len(counted)
