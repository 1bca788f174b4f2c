"""How many chats a change to a broadcast writes to, for asking its owner first."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from apps.chats.models import Chat
from apps.schedules.models import Schedule, Timer
from apps.schedules.recipients import preview_among, recipients_of
from apps.schedules.timing import Repeat


@dataclass(frozen=True)
class Reach:
    count: int
    at_once: bool
    again: bool = False  # Some have had it before.
    the_rest: bool = False  # Only those who have not had it are counted.


def reach_of_change(stored: Schedule | None, draft: Schedule) -> Reach | None:
    """None if the change writes to nobody who would not get the broadcast anyway."""
    is_once = draft.repeat == Repeat.ONCE
    if draft.chat_id or not draft.active:  # Resuming it will ask.
        return None
    chats, at_once = recipients_of(draft), bool(is_once and draft.at and draft.at <= timezone.now())
    if stored is None:
        return Reach(preview_among(chats).count, at_once)
    fired = Timer.objects.filter(schedule=stored, sent__gt=0)
    if draft.timing != stored.timing:
        return Reach(preview_among(chats).count, at_once, again=is_once and bool(stored.sent_before or fired.exists()))
    if stored.active and not _is_wider(stored, draft, chats):
        return None
    again = is_once and bool(stored.sent_before)  # It was sent before it got its present time.
    if not at_once:
        return Reach(preview_among(chats).count, at_once, again)
    assert draft.at
    # As in `timers`, a chat that began after a one-off's time never gets it.
    rest = chats.filter(created_at__lte=max(draft.at, draft.created_at))
    count = preview_among(rest.exclude(id__in=fired.filter(due_at=None).values("chat"))).count
    return Reach(count, at_once, again, the_rest=fired.exists()) if count else None


def _is_wider(stored: Schedule, draft: Schedule, chats: QuerySet[Chat]) -> bool:
    if draft.private_only != stored.private_only and (draft.repeat == Repeat.ONCE or stored.private_only):
        return True  # A one-off's timers are then made anew, also for chats that have come to match its audience.
    is_changed = (draft.audience, draft.cap) != (stored.audience, stored.cap)
    return is_changed and chats.exclude(id__in=recipients_of(stored).values("id")).exists()
