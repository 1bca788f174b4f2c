"""Celery beat's scheduler for the routines."""

from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from redis import RedisError

from apps.core.jobs.broker import BACKLOG, ROUTINES, publish, queue_length
from apps.core.jobs.kinds import routines

SECONDS_BETWEEN_CHECKS = 1


class RoutineScheduler(Scheduler):
    """It keeps no file, because every routine is safe to run early, late or twice."""

    def setup_schedule(self) -> None:
        for name, every in routines.items():
            self.add(name=name, task=name, schedule=every)

    def is_due(self, entry: ScheduleEntry) -> Any:
        """While the workers are busy or down, a routine stays due here, so that it neither piles up nor is skipped."""
        due = entry.is_due()
        return due if not due[0] or _has_room() else (False, SECONDS_BETWEEN_CHECKS)

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        publish(str(entry.task), queue=ROUTINES)

    def adjust(self, n: float, drift: float = 0.001) -> float:
        """Celery's default wakes 10 ms early, and spins until the time has come."""
        return n + drift if n and n > 0 else n


def _has_room() -> bool:
    try:
        return queue_length(ROUTINES) < BACKLOG
    except RedisError:
        return False
