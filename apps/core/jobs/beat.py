"""Celery beat's scheduler for the routines."""

from contextlib import suppress
from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from redis import RedisError

from apps.core.jobs.broker import ROUTINES, publish, queue_length
from apps.core.jobs.kinds import routines


class RoutineScheduler(Scheduler):
    """It keeps no file, because every routine is safe to run early, late or twice."""

    def setup_schedule(self) -> None:
        for name, every in routines.items():
            self.add(name=name, task=name, schedule=every)

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        """Routines must not pile up in Redis while the workers are busy or down."""
        with suppress(RedisError):
            if queue_length(ROUTINES) < len(routines):
                publish(str(entry.task), queue=ROUTINES)

    def adjust(self, n: float, drift: float = 0.001) -> float:
        """Celery's default wakes 10 ms early, and spins until the time has come."""
        return n + drift if n and n > 0 else n
