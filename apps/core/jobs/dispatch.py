"""Which jobs are sent to Celery. This is where each workspace is held to its share.

A workspace has only a few messages in a queue at a time, and the claim of one sends the next. So its backlog waits
in Postgres, and another workspace's job never stands behind it.
"""

from uuid import UUID

from django.conf import settings

from apps.core.database import ASYNC_COMMIT, fetch
from apps.core.jobs.broker import ROUTINES, publish, workers_of
from apps.core.jobs.kinds import task_name

DISPATCH = task_name("dispatch")
MOST_UNCLAIMED = 2  # With more, a flood has more threads competing for the processor with the other workspaces.
MULTIPLE = 4  # As in `apps.core.shares`: a workspace gets four fifths of the threads that the others leave.
THREADS_PER_SURE_JOB = 50  # A fiftieth of the threads is always a workspace's due, however busy the others are.
LONGEST_COUNTDOWN = 30  # A job that is due later is left to the sweeper.

UNSENT = "sent_at IS NULL AND token IS NULL AND NOT parked AND run_at <= now()"
_OWN = "workspace_id = %(workspace)s AND queue = %(queue)s"
_SENT = f"core_job WHERE {_OWN} AND sent_at IS NOT NULL"
_OTHERS = "SELECT count(sent_at) FROM core_job WHERE workspace_id <> %(workspace)s AND queue = %(queue)s"
_SHARE = f"ceil((%(threads)s - ({_OTHERS})) * {MULTIPLE} / {MULTIPLE + 1}.0)"

# Plain SQL, because the ORM's update() cannot return the rows that it changed.
# The CASE spares a quiet workspace, and so an ordinary message, from counting the others' jobs.
_MARK_SENT = f"""
WITH own AS (
    SELECT count(*) AS jobs, {MOST_UNCLAIMED} - count(*) FILTER (WHERE token IS NULL) AS wanted FROM {_SENT}
), room AS (
    SELECT CASE WHEN jobs + wanted <= %(sure)s THEN wanted
                ELSE least(wanted, greatest(%(sure)s, {_SHARE}) - jobs) END AS places FROM own
), kinds AS MATERIALIZED (
    SELECT kind, count(*) AS jobs FROM {_SENT} GROUP BY kind
), chosen AS MATERIALIZED (
    SELECT id FROM core_job WHERE {_OWN} AND {UNSENT}
    ORDER BY {{order}} LIMIT (SELECT greatest(places, 0) FROM room) FOR UPDATE SKIP LOCKED
)
UPDATE core_job SET sent_at = now() FROM chosen WHERE core_job.id = chosen.id
RETURNING core_job.id, kind, {ASYNC_COMMIT}
"""
# In the background, the kind with the fewest jobs under way goes first, so a flood of one does not hold up the others.
_ORDER = {"replies": "run_at", "background": "(SELECT jobs FROM kinds WHERE kind = core_job.kind) NULLS FIRST, run_at"}


def pool_size(queue: str) -> int:
    """A worker's threads. The extra half runs the sure jobs, once a few hung workspaces hold all the shared ones."""
    return int(settings.QUEUE_THREADS[queue] * 1.5)


def dispatch(workspace_id: UUID, queue: str) -> int:
    """Sends the workspace's due jobs, as far as its share goes. Returns how many."""
    threads = settings.QUEUE_THREADS[queue] * workers_of(queue)
    limits = {"threads": threads, "sure": max(threads // THREADS_PER_SURE_JOB, 1)}
    jobs = fetch(_MARK_SENT.format(order=_ORDER[queue]), {"workspace": workspace_id, "queue": queue, **limits})
    for job_id, kind, _ in jobs:
        publish(task_name(kind), job_id, queue=queue)
    return len(jobs)


def dispatch_after(seconds: float, workspace_id: UUID, queue: str) -> None:
    if seconds <= 0:
        dispatch(workspace_id, queue)
    elif seconds <= LONGEST_COUNTDOWN:
        publish(DISPATCH, workspace_id, queue, queue=ROUTINES, countdown=seconds)
