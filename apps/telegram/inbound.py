"""Storing an update, whether the webhook or the poller brought it."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django_scopes import scope
from pydantic import ValidationError

from apps.asking.command import take_question
from apps.assistant.edits import apply_edit
from apps.assistant.menu import spelled_out
from apps.attention.admin_replies import take_reply
from apps.chats.direct_messages import note_admins_message
from apps.chats.intake import receive
from apps.chats.models import Chat
from apps.chats.moving import move_chat
from apps.chats.reactions import react
from apps.core.database import fetch
from apps.core.text import clean_json
from apps.telegram.addresses import address_seen_by
from apps.telegram.admission import admit, may_write
from apps.telegram.apps import TELEGRAM
from apps.telegram.linking import take_link_command
from apps.telegram.models import Connection, SeenUpdate
from apps.telegram.parsing import Identity, read_post
from apps.telegram.presses import take_press
from apps.telegram.updates import Membership, Post, Reacted, Update

logger = logging.getLogger(__name__)

# Telegram gives up on an update after a day, and may reuse its id after an idle week.
REMEMBER_UPDATES = timedelta(days=3)

# Plain SQL, because the ORM does not tell whether an insert that ignores conflicts stored its row.
_MARK_SEEN = """
INSERT INTO telegram_seenupdate (workspace_id, connection_id, update_id)
VALUES (%(workspace)s, %(connection)s, %(update)s) ON CONFLICT DO NOTHING RETURNING 1
"""


def take_update(connection: Connection, payload: Any) -> None:
    """Stores an update. Raises only if a retry could help, since a failing update blocks its whole chat at Telegram."""
    try:
        update = Update.model_validate(clean_json(payload))
        post = update.message or update.edited_message
        me = Identity(connection.telegram_id, connection.username)
        incoming = post and read_post(post, me)
    except (ValidationError, RecursionError):
        logger.warning("Bot %s got an update that could not be read.", connection.bot_id)
        return
    with scope(workspace=connection.workspace_id), transaction.atomic():
        key = {"workspace": connection.workspace_id, "connection": connection.id, "update": update.update_id}
        if not fetch(_MARK_SEEN, key):
            return
        incoming = incoming and spelled_out(connection.bot, incoming, connection.username)
        if update.callback_query:
            take_press(connection, update.callback_query)
        elif update.my_chat_member:
            _note_membership(connection, update.my_chat_member)
        elif update.message_reaction:
            _note_reaction(connection, update.message_reaction)
        elif post and not incoming:
            _follow_migration(connection, post)
        elif incoming and incoming.by_an_admin:
            if update.message:
                note_admins_message(connection.bot, incoming)
        elif incoming and update.message:
            is_taken = take_link_command(connection, incoming) or take_question(connection.bot, incoming)
            own = None if is_taken else take_reply(connection.bot, incoming)
            if own and (admitted := admit(connection, own)):
                receive(connection.bot, admitted)
        elif post and incoming and may_write(connection, incoming):
            apply_edit(connection.bot, incoming, datetime.fromtimestamp(post.edit_date or post.date, UTC))


def _note_reaction(connection: Connection, reacted: Reacted) -> None:
    if reader := reacted.actor_chat or reacted.user:
        address, message_id = address_seen_by(reader, reacted.chat), str(reacted.message_id)
        react(connection.bot, address=address, message_id=message_id, reader=str(reader.id), liked=reacted.liked)


def _note_membership(connection: Connection, change: Membership) -> None:
    chats, chat_id = Chat.objects.filter(bot=connection.bot, channel=TELEGRAM), str(change.chat.id)
    if change.chat.is_direct_messages:
        chats = chats.filter(account=chat_id, is_group=False)
    else:
        chats = chats.filter(external_id=chat_id, account="")
    chats.update(blocked=change.new_chat_member.status in ("kicked", "left"))


def _follow_migration(connection: Connection, post: Post) -> None:
    if post.migrate_to_chat_id or post.migrate_from_chat_id:
        old, new = post.migrate_from_chat_id or post.chat.id, post.migrate_to_chat_id or post.chat.id
        move_chat(connection.bot, TELEGRAM, str(old), str(new))


def prune_seen_updates() -> None:
    SeenUpdate.objects.filter(at__lt=timezone.now() - REMEMBER_UPDATES).delete()
