"""A restored copy is on standby until its operator says that it is the live one, since the original may still run.

The client of each outside service asks here before it changes anything.
"""

import functools
from collections.abc import Callable
from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from apps.core.errors import Conflict
from apps.core.jobs.leases import RetryLater
from apps.core.models import Job, Standby

EXPLANATION = _("This is a restored copy on standby. It cannot do this until whoever runs it makes it the live one.")
SECONDS_BEFORE_A_RETRY = 300
# A held job is put off by this much. It keeps its place in line, and new work on its subject makes it due as usual.
HOLD = timedelta(days=365_000)

# Only an empty database can be restored into, so one that is live stays live, and a process need not ask twice.
known_to_be_live = False


class OnStandby(Conflict, RetryLater):
    """A request gets it as a refusal. A job waits, and runs again."""

    code = "standby"

    def __init__(self) -> None:
        super().__init__(str(EXPLANATION))
        self.delay = SECONDS_BEFORE_A_RETRY


def current() -> Standby | None:
    global known_to_be_live
    if known_to_be_live:
        return None
    row = Standby.objects.first()
    known_to_be_live = row is None
    return row


def is_on() -> bool:
    return current() is not None


def require_live() -> None:
    if is_on():
        raise OnStandby


def only_when_live(routine: Callable[[], None]) -> Callable[[], None]:
    """For a routine that starts sending or spending of its own accord."""

    @functools.wraps(routine)
    def guarded() -> None:
        if not is_on():
            routine()

    return guarded


def hold_jobs() -> None:
    """The original has most likely run a backup's jobs, and many of them pay for a model."""
    Job.objects.filter(run_at__lt=Now() + HOLD / 2).update(run_at=F("run_at") + HOLD)


def release_jobs() -> int:
    """Returns how many were held. Those that were waiting after an OnStandby become due too, with no retry counted."""
    soon = Now() + timedelta(seconds=SECONDS_BEFORE_A_RETRY)
    Job.objects.filter(token=None, retries__gt=0, run_at__lt=soon).update(run_at=Now(), retries=0, retrying_since=None)
    held = Job.objects.filter(run_at__gt=Now() + HOLD / 2)
    return held.update(run_at=F("run_at") - HOLD, retries=0, retrying_since=None)
