"""Starting what is due, no faster than the workers finish it, so that a reply never queues behind a broadcast."""

import logging
import threading
import time
from dataclasses import dataclass, field
from uuid import UUID

from django import db
from django.utils import timezone
from django_scopes import scope

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.chats.intake import TURN
from apps.chats.models import Message
from apps.core.database import release_connection
from apps.core.models import Job
from apps.schedules.firing import LONGEST_WAIT, fire
from apps.schedules.models import Timer

logger = logging.getLogger(__name__)

RUN_SECONDS = 60
LOOK_SECONDS = 0.05
EACH_BOT = 4  # Then it is the next bot's turn.
# A turn takes the processor mostly in its first second. After that it is waiting for a model or for Telegram.
BUSY_SECONDS = 1.0
MOST_BUSY = 12
PROMPT_WEIGHT = 4
MOST_UNFINISHED = 100
FORGOTTEN_SECONDS = 30

_running = threading.Lock()


@dataclass
class Window:
    """The turns that were started and have not ended: when, and how heavy, by chat."""

    started: dict[UUID, tuple[float, int]] = field(default_factory=dict)

    def add(self, message: Message) -> None:
        self.started[message.chat_id] = (time.monotonic(), PROMPT_WEIGHT if message.is_trigger else 1)

    def wait_for_room(self) -> None:
        while self._is_full():
            release_connection()
            time.sleep(LOOK_SECONDS)
            going = Job.objects.filter(kind=TURN, subject__in=self.started, parked=False).values_list("subject")
            oldest = time.monotonic() - FORGOTTEN_SECONDS
            self.started = {chat: self.started[chat] for (chat,) in going if self.started[chat][0] > oldest}

    def _is_full(self) -> bool:
        fresh = time.monotonic() - BUSY_SECONDS
        busy = sum(weight for at, weight in self.started.values() if at > fresh)
        return busy >= MOST_BUSY or len(self.started) >= MOST_UNFINISHED


_window = Window()


def start_what_is_due() -> None:
    """One thread in a process does it. Several processes may: each timer is taken under its row's lock."""
    if not _running.acquire(blocking=False):
        return
    try:
        until = time.monotonic() + RUN_SECONDS
        while sum(map(_start_some, _bots_with_something_due())) and time.monotonic() < until:
            pass
    finally:
        _running.release()


def _bots_with_something_due() -> list[Bot]:
    due = Timer.objects.filter(wake_at__lte=timezone.now()).values("bot")
    return list(Bot.objects.filter(id__in=due).select_related("workspace").only("workspace"))


def _start_some(bot: Bot) -> int:
    """Returns how many of its timers moved. A chat's own reminders go before a broadcast."""
    with scope(workspace=bot.workspace_id):
        allowed = entitlements_of(bot.workspace)
        due = Timer.objects.filter(bot=bot, wake_at__lte=timezone.now())
        chosen = dict(due.order_by("broadcast", "wake_at").values_list("id", "chat")[:EACH_BOT])
        for timer_id, chat_id in chosen.items():
            _window.wait_for_room()
            try:
                if message := fire(timer_id, chat_id, allowed=allowed.tools and not allowed.suspended):
                    _window.add(message)
            except db.OperationalError:
                raise
            except Exception:  # One timer that breaks the code must not hold up everybody's.
                logger.exception("Timer %s crashed.", timer_id)
                due.filter(id=timer_id).update(wake_at=timezone.now() + LONGEST_WAIT)
        return len(chosen) - due.filter(id__in=chosen).count()
