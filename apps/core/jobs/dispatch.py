"""Which jobs are sent to Celery. This is where each workspace is held to its share.

A workspace has only a few messages in a queue at a time, and the claim of one sends the next. So its backlog waits
in Postgres, and another workspace's job never stands behind it.
"""

from uuid import UUID

from django.conf import settings

from apps.core.database import ASYNC_COMMIT, fetch
from apps.core.jobs.broker import ROUTINES, publish
from apps.core.jobs.kinds import task_name

DISPATCH = task_name("dispatch")
MOST_UNCLAIMED = 2  # With more, a flood has more threads competing for the processor with the other workspaces.
LONGEST_COUNTDOWN = 30  # A job that is due later is left to the sweeper.

UNSENT = "sent_at IS NULL AND token IS NULL AND NOT parked AND run_at <= now()"

# Plain SQL, because the ORM's update() cannot return the rows that it changed.
_MARK_SENT = f"""
WITH room AS (
    SELECT least(%(unclaimed)s - count(*) FILTER (WHERE token IS NULL), %(share)s - count(*)) AS places
    FROM core_job WHERE workspace_id = %(workspace)s AND queue = %(queue)s AND sent_at IS NOT NULL
), chosen AS MATERIALIZED (
    SELECT id FROM core_job WHERE workspace_id = %(workspace)s AND queue = %(queue)s AND {UNSENT}
    ORDER BY run_at LIMIT (SELECT greatest(places, 0) FROM room) FOR UPDATE SKIP LOCKED
)
UPDATE core_job SET sent_at = now() FROM chosen WHERE core_job.id = chosen.id
RETURNING core_job.id, kind, {ASYNC_COMMIT}
"""


def dispatch(workspace_id: UUID, queue: str) -> int:
    """Sends the workspace's oldest due jobs, as far as its share goes. Returns how many."""
    threads = settings.QUEUE_THREADS[queue]
    limits = {"unclaimed": MOST_UNCLAIMED, "share": threads - threads // 5}
    jobs = fetch(_MARK_SENT, {"workspace": workspace_id, "queue": queue, **limits})
    for job_id, kind, _ in jobs:
        publish(task_name(kind), job_id, queue=queue)
    return len(jobs)


def dispatch_after(seconds: float, workspace_id: UUID, queue: str) -> None:
    if seconds <= 0:
        dispatch(workspace_id, queue)
    elif seconds <= LONGEST_COUNTDOWN:
        publish(DISPATCH, workspace_id, queue, queue=ROUTINES, countdown=seconds)
