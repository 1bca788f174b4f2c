"""A bot's retention periods. The job that applies them is in `apps.privacy.retention`, since it imports higher apps."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.db.models.functions import Now

from apps.bots.models import Bot
from apps.core.jobs.enqueue import enqueue

RETENTION = "retention"
PERIODS = ("keep_messages_days", "keep_idle_chats_days")
GRACE_SECONDS = 600


def schedule_retention_if_changed(bot: Bot, values: Mapping[str, Any]) -> None:
    """Call before saving `values`. A changed period applies after a delay, in which a 3 meant as 30 can be fixed."""
    periods = {name: values[name] for name in PERIODS if values.get(name) is not None}
    if periods and Bot.objects.filter(id=bot.id).exclude(**periods).update(periods_changed_at=Now()):
        enqueue(RETENTION, bot.id, bot.workspace_id, delay=GRACE_SECONDS)


def grace_left(bot: Bot) -> float:
    """Seconds until changed periods apply, by the database's clock. The job checks this, as it can be run early."""
    left = F("periods_changed_at") + timedelta(seconds=GRACE_SECONDS) - Now()
    span = Bot.objects.filter(id=bot.id).values_list(left, flat=True).first()
    return max(span.total_seconds(), 0) if span else 0
