from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from apps.core.database import fetch
from apps.core.jobs.dispatch import dispatch_after
from apps.core.jobs.kinds import kinds
from apps.core.models import Job
from apps.core.standby import HOLD

REST_WHEN_PARKED = timedelta(hours=1)

# Plain SQL, because the ORM's upsert cannot read the old row. A job that is due already keeps its place in line.
_UPSERT = """
INSERT INTO core_job AS job (workspace_id, kind, subject, queue, run_at)
VALUES (%(workspace)s, %(kind)s, %(subject)s, %(queue)s, now() + make_interval(secs => %(delay)s))
ON CONFLICT (kind, subject) DO UPDATE
SET run_at = CASE WHEN excluded.run_at > now() THEN excluded.run_at ELSE least(job.run_at, now()) END,
    sent_at = CASE WHEN excluded.run_at > now() AND job.token IS NULL THEN NULL ELSE job.sent_at END,
    again = true, parked = false, crashes = CASE WHEN job.parked THEN 0 ELSE job.crashes END
RETURNING sent_at IS NULL
"""


def enqueue(kind: str, subject: UUID, workspace_id: UUID, *, delay: float = 0) -> None:
    """Make a job due, as part of the caller's transaction. If it is running now, it runs once more afterwards."""
    queue = kinds[kind].queue
    params = {"workspace": workspace_id, "kind": kind, "subject": subject, "queue": queue, "delay": delay}
    [(is_unsent,)] = fetch(_UPSERT, params)
    if is_unsent:
        transaction.on_commit(lambda: dispatch_after(delay, workspace_id, queue), robust=True)


def enqueue_within(kind: str, subject: UUID, workspace_id: UUID, *, delay: float) -> None:
    """For work that can wait `delay` seconds. A job that is due sooner is not put off."""
    sooner = Job.objects.filter(kind=kind, subject=subject, parked=False, run_at__lte=Now() + timedelta(seconds=delay))
    if not sooner.update(again=True):
        enqueue(kind, subject, workspace_id, delay=delay)


def enqueue_unless_backing_off(kind: str, subject: UUID, workspace_id: UUID) -> None:
    """An existing job keeps its run_at. A parked one is left for an hour, since routines ask again and again."""
    existing = Job.objects.filter(kind=kind, subject=subject)
    if not existing.filter(Q(parked=False) | Q(parked_at__gt=Now() - REST_WHEN_PARKED)).update(again=True):
        enqueue(kind, subject, workspace_id)


@transaction.atomic
def run_waiting_jobs_now(workspace_id: UUID) -> None:
    """Let the sweeper send the workspace's waiting background jobs, because what they wait for may have changed."""
    waiting = Job.objects.filter(workspace_id=workspace_id, queue="background", token=None, run_at__gt=Now())
    waiting = waiting.filter(run_at__lt=Now() + HOLD / 2)  # A restored copy's held jobs wait until it is live.
    Job.objects.filter(id__in=waiting.select_for_update(skip_locked=True).values("id")).update(run_at=Now())


def is_pending(kind: str, subject: UUID) -> bool:
    return Job.objects.filter(kind=kind, subject=subject, parked=False).exists()
