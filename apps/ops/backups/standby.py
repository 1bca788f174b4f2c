"""Putting a restored copy on standby, and making it the live one. Call both with scopes disabled."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.billing.apps import SYNC
from apps.billing.models import Subscription
from apps.chats.channel_types import registered
from apps.chats.intake import TURN
from apps.chats.locking import lock_chats
from apps.chats.models import Chat, Message
from apps.core import standby
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.models import Job, Standby
from apps.schedules.occurrences import skip_until
from apps.schedules.timers import create_missing_timers
from apps.telegram.models import Connection
from apps.telegram.registration import forget_routes, register_stale

STATE = (
    "This is a restored copy on standby. It answers only the messages that reach it. It takes no bot from the "
    "original, sends no schedules or mail, syncs no accounts, changes nothing at Stripe, and deletes nothing from a "
    "bucket."
)
WAY_OUT = (
    "To make it the live one, stop the original, then run `remembot go_live`. That skips what was due over an hour "
    "ago. If the original stopped before then, add --stopped-at TIME."
)
NOTICE = f"{STATE}\n{WAY_OUT}"

# Unless the operator says when the original stopped, a message sent twice is risked for this long, rather than none.
ASSUMED_DOWNTIME = timedelta(hours=1)


@dataclass(frozen=True)
class WentLive:
    stopped_at: datetime
    bots: int
    jobs: int
    resumed_messages: int
    skipped_messages: int
    skipped_timers: int


@requires_transaction
def begin_standby(backup_made_at: datetime) -> None:
    """Sets aside what the backup had yet to send or answer, so that a chat's next turn does not take it along."""
    forget_routes()
    Job.objects.update(token=None, lease_until=None, sent_at=None)  # Their workers are not this installation's.
    unsent = Message.objects.filter(delivery=Message.Delivery.PENDING)
    unanswered = Message.objects.filter(addressed=True, seq__gt=F("chat__answered_seq"))
    # A backup of a copy on standby has the row already, with what that copy held.
    row = Standby.objects.first() or Standby(backup_made_at=backup_made_at)
    row.held_messages += [*unsent.values_list("id", flat=True), *unanswered.values_list("id", flat=True)]
    row.restored_at = timezone.now()
    row.save()
    unsent.update(delivery=Message.Delivery.FAILED)
    # A command must take effect here too, or a /forget would be lost. Only its reply is held back, by the channel.
    unanswered.exclude(kind=Message.Kind.COMMAND).update(addressed=False)
    standby.known_to_be_live = False


@transaction.atomic
def go_live(*, stopped_at: datetime | None = None) -> WentLive | None:
    """Takes over from the original, which is taken to have sent what was due before `stopped_at`. None if live."""
    if (row := Standby.objects.select_for_update().first()) is None:
        return None
    stopped_at = stopped_at or timezone.now() - ASSUMED_DOWNTIME
    original_went_on = stopped_at > row.backup_made_at
    held = Message.objects.filter(id__in=row.held_messages)
    # Commands always run, and taking up the other two repeats nothing in anybody's Telegram.
    fetched = [channel.name for channel in registered.values() if not channel.factory]
    still_wanted = (
        Q(kind=Message.Kind.COMMAND) | Q(chat__channel__in=fetched) | Q(chat__paused=True, role=Message.Role.USER)
    )
    resumed = _resume(held.filter(still_wanted) if original_went_on else held)
    create_missing_timers()
    skipped_timers = skip_until(stopped_at) if original_went_on else 0
    jobs = standby.release_jobs()
    forget_routes()
    register_stale()
    # Stripe told only the original of what changed since the backup. One a second is well within its rate limit.
    for place, workspace_id in enumerate(Subscription.objects.values_list("workspace", flat=True)):
        enqueue(SYNC, workspace_id, workspace_id, delay=place)
    row.delete()
    return WentLive(stopped_at, Connection.objects.count(), jobs, resumed, held.count() - resumed, skipped_timers)


def _resume(messages: QuerySet[Message]) -> int:
    chats = lock_chats(Chat.objects.filter(id__in=messages.values("chat")))
    unsent = messages.filter(delivery=Message.Delivery.FAILED, withheld=False)
    # A reply that was written on standby has seen the messages before it.
    unanswered = messages.filter(role=Message.Role.USER, seq__gt=F("chat__answered_seq"))
    resumed = unsent.update(delivery=Message.Delivery.PENDING, send_after=None) + unanswered.update(addressed=True)
    for chat in chats:
        enqueue(TURN, chat.id, chat.workspace_id)
    return resumed
