"""Starting what is due, no faster than the workers finish it, so that a reply never queues behind a broadcast."""

import logging
import random
import threading
import time
from collections import defaultdict
from uuid import UUID

from django import db
from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django_scopes import scope

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.chats.intake import TURN
from apps.core import standby
from apps.core.database import release_connection
from apps.core.jobs.dispatch import MULTIPLE
from apps.core.models import Job
from apps.schedules.models import Timer
from apps.schedules.occurrences import LONGEST_WAIT, fire

logger = logging.getLogger(__name__)

RUN_SECONDS = 60
POLL_SECONDS = 0.05
BOTS_OF_A_WORKSPACE = 5  # Per round, so that one workspace cannot starve the others.
# A turn uses the CPU mostly in its first second. After that it is waiting for a model or for Telegram.
BUSY_SECONDS = 1.0
TRACK_TURN_SECONDS = 60


class Lane:
    """Starts due timers of one kind. Fixed texts and prompts are apart, so no reminder waits for a slow model."""

    def __init__(self, *, prompts: bool, each_bot: int, most_busy: int, most_unfinished: int) -> None:
        self._prompts, self._each_bot, self._most_busy, self._most_unfinished = (
            prompts,
            each_bot,
            most_busy,
            most_unfinished,
        )
        self._running = threading.Lock()
        self.started: dict[UUID, float] = {}  # The start time of each turn that may still be running, by chat id.
        self._workspaces: dict[UUID, UUID] = {}  # Whose chats those are.

    def run(self) -> None:
        """Runs in one thread per process. Several processes may run it, since each timer's row is locked."""
        if not self._running.acquire(blocking=False):
            return
        try:
            until = time.monotonic() + RUN_SECONDS
            while sum(map(self._start_some, self._next_bots())) and time.monotonic() < until:
                pass
        finally:
            self._running.release()

    def _due(self) -> QuerySet[Timer]:
        return Timer.objects.filter(is_prompt=self._prompts, wake_at__lte=timezone.now())

    def _next_bots(self) -> list[Bot]:
        """A few random bots with due timers from each workspace. Bots with a reminder due go before the others."""
        if not self._due().exists():  # This runs every few seconds, and nearly always finds nothing.
            return []
        own = Exists(self._due().filter(bot=OuterRef("id"), broadcast=False))
        bots = Bot.objects.filter(id__in=self._due().values("bot")).annotate(own=own)
        bots = bots.select_related("workspace").defer("system_prompt", "memory_prompt", "greeting")
        by_workspace = defaultdict(list)
        for bot in sorted(bots, key=lambda bot: random.random() - bot.own):
            by_workspace[bot.workspace_id].append(bot)
        return [bot for some in by_workspace.values() for bot in some[:BOTS_OF_A_WORKSPACE]]

    def _start_some(self, bot: Bot) -> int:
        """Fires a batch of the bot's due timers, and returns how many were advanced or postponed."""
        self._wait_for_room()
        if self._has_had_its_share(bot):
            self._drop_finished()
            if self._has_had_its_share(bot):
                return 0
        with scope(workspace=bot.workspace_id):
            due = self._due().filter(bot=bot).order_by("broadcast", "wake_at")
            return self._start(bot, dict(due.values_list("id", "chat")[: self._each_bot]))

    def _start(self, bot: Bot, chats_by_timer: dict[int, UUID]) -> int:
        allowed = entitlements_of(bot.workspace)
        try:
            moved, messages = fire(bot, chats_by_timer, allowed=allowed.tools and not allowed.suspended)
        except db.OperationalError:
            raise
        except Exception:  # A timer that crashes must not block all the others.
            if len(chats_by_timer) > 1:
                return sum(self._start(bot, {timer: chat}) for timer, chat in chats_by_timer.items())
            logger.exception("Timer %s crashed.", [*chats_by_timer])
            return self._due().filter(id__in=chats_by_timer).update(wake_at=timezone.now() + LONGEST_WAIT)
        self.started |= {message.chat_id: time.monotonic() for message in messages}
        self._workspaces |= {message.chat_id: bot.workspace_id for message in messages}
        return moved

    def _wait_for_room(self) -> None:
        while self._is_full():
            release_connection()
            time.sleep(POLL_SECONDS)
            self._drop_finished()

    def _drop_finished(self) -> None:
        going = Job.objects.filter(kind=TURN, subject__in=self.started, parked=False).values_list("subject")
        oldest = time.monotonic() - TRACK_TURN_SECONDS
        self.started = {chat: self.started[chat] for (chat,) in going if self.started[chat] > oldest}
        self._workspaces = {chat: self._workspaces[chat] for chat in self.started}

    def _has_had_its_share(self, bot: Bot) -> bool:
        """By the rule of `apps.core.shares`, so that one workspace's hung turns leave room for the others'."""
        held = sum(self._workspaces[chat] == bot.workspace_id for chat in self.started)
        return held >= MULTIPLE * (self._most_unfinished - len(self.started))

    def _is_full(self) -> bool:
        fresh = time.monotonic() - BUSY_SECONDS
        busy = sum(at > fresh for at in self.started.values())
        return busy >= self._most_busy or len(self.started) >= self._most_unfinished


_RATE = settings.SCHEDULED_PROMPTS_PER_SECOND

texts = Lane(prompts=False, each_bot=10, most_busy=15, most_unfinished=100)
prompts = Lane(prompts=True, each_bot=2, most_busy=_RATE, most_unfinished=20 * _RATE)


@standby.only_when_live
def start_texts() -> None:
    texts.run()


@standby.only_when_live
def start_prompts() -> None:
    prompts.run()
