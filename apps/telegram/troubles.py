"""Storing what was found wrong with a connection, by whichever call found it."""

import hmac
from contextlib import suppress

from django import db
from django.db import transaction
from django.utils import timezone
from django_scopes import scopes_disabled

from apps.bots.endings import Success
from apps.bots.problems import succeeded
from apps.core.jobs.enqueue import enqueue
from apps.telegram.apps import TELL_NEWS
from apps.telegram.models import Connection


def note_trouble(connection: Connection, trouble: str, detail: str = "") -> None:
    """Records Telegram's answer, with "" for no trouble, unless the token has been replaced in the meantime."""
    with transaction.atomic():
        row = Connection.objects.filter(id=connection.id)
        stored = row.select_for_update(no_key=True).first()
        if stored is None or stored.token != connection.token:
            return
        row.update(trouble=trouble, trouble_detail=detail, checked_at=timezone.now(), silent_since=None)
        if stored.trouble != trouble:
            enqueue(TELL_NEWS, connection.workspace_id, connection.workspace_id)
        if stored.trouble and not trouble:
            succeeded(stored.bot, Success.REGISTERED)


def note_refused_token(token: str) -> None:
    """Runs in a thread of its own. A token begins with its bot's id, and may be one that somebody has only pasted."""
    telegram_id = token.partition(":")[0]
    try:
        with suppress(db.Error), scopes_disabled():  # The next check finds it too.
            for connection in Connection.objects.filter(telegram_id=telegram_id) if telegram_id.isdecimal() else ():
                if hmac.compare_digest(connection.token, token):
                    note_trouble(connection, Connection.Trouble.BAD_TOKEN)
    finally:
        db.connection.close()
