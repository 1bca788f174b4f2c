"""Storing an update, whether the webhook or the poller brought it."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django_scopes import scope
from pydantic import ValidationError

from apps.assistant.edits import apply_edit
from apps.assistant.syntax import parse_command
from apps.chats.intake import Incoming, receive
from apps.chats.models import ChannelName, Chat, Person
from apps.chats.moving import move_chat
from apps.core.database import fetch
from apps.core.text import clean_json
from apps.telegram.models import Connection, SeenUpdate
from apps.telegram.parsing import Identity, read_post
from apps.telegram.strangers import turn_away
from apps.telegram.updates import Membership, Post, Update

logger = logging.getLogger(__name__)

# Telegram gives up on an update after a day, and may reuse its id after an idle week.
REMEMBER_UPDATES = timedelta(days=3)

_FIRST_SIGHT = """
INSERT INTO telegram_seenupdate (workspace_id, connection_id, update_id)
VALUES (%(workspace)s, %(connection)s, %(update)s) ON CONFLICT DO NOTHING RETURNING 1
"""


def take_update(connection: Connection, payload: Any) -> None:
    """Raises only when another try could help: Telegram holds back a whole chat while one of its updates fails."""
    try:
        update = Update.model_validate(clean_json(payload))
        post = update.message or update.edited_message
        incoming = post and read_post(post, Identity(connection.telegram_id, connection.username))
    except (ValidationError, RecursionError):
        logger.warning("Bot %s got an update that could not be read.", connection.bot_id)
        return
    with scope(workspace=connection.workspace_id), transaction.atomic():
        key = {"workspace": connection.workspace_id, "connection": connection.id, "update": update.update_id}
        if not fetch(_FIRST_SIGHT, key):
            return
        if update.my_chat_member:
            _note_membership(connection, update.my_chat_member)
        elif post and not incoming:
            _follow_migration(connection, post)
        elif post and incoming and not _may_write(connection, incoming):
            if update.message and incoming.addressed and not incoming.address.is_group:
                transaction.on_commit(lambda: turn_away(connection, incoming))
        elif incoming and update.message:
            receive(connection.bot, incoming)
        elif post and incoming:
            apply_edit(connection.bot, incoming, datetime.fromtimestamp(post.edit_date or post.date, UTC))


def _may_write(connection: Connection, incoming: Incoming) -> bool:
    """Whoever was taken off the list can still have their data erased."""
    assert incoming.sender
    if connection.bot.admits(int(incoming.sender.external_id)):
        return True
    command = parse_command(incoming.text) if incoming.is_command else None
    known = Person.objects.filter(
        bot=connection.bot, channel=ChannelName.TELEGRAM, external_id=incoming.sender.external_id
    )
    return bool(command and command.erases_all and known.exists())


def _note_membership(connection: Connection, change: Membership) -> None:
    chats = Chat.objects.filter(bot=connection.bot, channel=ChannelName.TELEGRAM, external_id=str(change.chat.id))
    chats.update(blocked=change.new_chat_member.status in ("kicked", "left"))


def _follow_migration(connection: Connection, post: Post) -> None:
    if post.migrate_to_chat_id or post.migrate_from_chat_id:
        old, new = post.migrate_from_chat_id or post.chat.id, post.migrate_to_chat_id or post.chat.id
        move_chat(connection.bot, ChannelName.TELEGRAM, str(old), str(new))


def prune_seen_updates() -> None:
    SeenUpdate.objects.filter(at__lt=timezone.now() - REMEMBER_UPDATES).delete()
