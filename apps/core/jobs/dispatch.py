"""Which jobs are sent to Celery. This is where each workspace is held to its share.

A workspace has only a few messages in a queue at a time, and the claim of one sends the next. So its backlog waits
in Postgres, and another workspace's job never stands behind it. Threads are shared by the rule of `apps.core.shares`.
"""

from uuid import UUID

from django.conf import settings

from apps.core.database import ASYNC_COMMIT, fetch
from apps.core.jobs.broker import ROUTINES, publish, workers_of
from apps.core.jobs.kinds import task_name

DISPATCH = task_name("dispatch")
MOST_UNCLAIMED = 2  # With more, a flood has more threads competing for the processor with the other workspaces.
MULTIPLE = 4  # A workspace that is alone gets four fifths of the threads.
THREADS_PER_SURE_JOB = 50  # A fiftieth of the threads is always a workspace's due, however busy the others are.
LONGEST_COUNTDOWN = 30  # A job that is due later is left to the sweeper.

UNSENT = "sent_at IS NULL AND token IS NULL AND NOT parked AND run_at <= now()"
_OWN = "workspace_id = %(workspace)s AND queue = %(queue)s"

# Plain SQL, because the ORM's update() cannot return the rows that it changed.
# Other workspaces' jobs are counted only past the sure ones, so an ordinary message reads none of them.
_MARK_SENT = f"""
WITH own AS (
    SELECT count(*) AS held, %(unclaimed)s - count(*) FILTER (WHERE token IS NULL) AS wanted
    FROM core_job WHERE {_OWN} AND sent_at IS NOT NULL
), chosen AS MATERIALIZED (
    SELECT id FROM core_job WHERE {_OWN} AND {UNSENT} ORDER BY {{order}} LIMIT (
        SELECT greatest(0, CASE WHEN wanted <= 0 OR held + wanted <= %(sure)s THEN wanted ELSE least(wanted, greatest(
            %(sure)s - held,
            ({MULTIPLE} * (SELECT %(threads)s + 1 - count(sent_at) FROM core_job WHERE queue = %(queue)s) - held)
            / {MULTIPLE + 1}
        )) END) FROM own
    ) FOR UPDATE SKIP LOCKED
)
UPDATE core_job SET sent_at = now() FROM chosen WHERE core_job.id = chosen.id
RETURNING core_job.id, kind, {ASYNC_COMMIT}
"""
# In the background, the kind with the fewest jobs under way goes first, so a flood of one does not hold up the others.
_JOBS_OF_ITS_KIND = f"""((
    SELECT jsonb_object_agg(kind, jobs)
    FROM (SELECT kind, count(*) AS jobs FROM core_job WHERE {_OWN} AND sent_at IS NOT NULL GROUP BY kind) AS sent
) -> kind)::int"""
_ORDER = {"replies": "run_at", "background": f"{_JOBS_OF_ITS_KIND} NULLS FIRST, run_at"}


def dispatch(workspace_id: UUID, queue: str) -> int:
    """Sends the workspace's due jobs, as far as its share goes. Returns how many."""
    threads = settings.QUEUE_THREADS[queue] * workers_of(queue)
    limits = {"unclaimed": MOST_UNCLAIMED, "threads": threads, "sure": max(threads // THREADS_PER_SURE_JOB, 1)}
    jobs = fetch(_MARK_SENT.format(order=_ORDER[queue]), {"workspace": workspace_id, "queue": queue, **limits})
    for job_id, kind, _ in jobs:
        publish(task_name(kind), job_id, queue=queue)
    return len(jobs)


def dispatch_after(seconds: float, workspace_id: UUID, queue: str) -> None:
    if seconds <= 0:
        dispatch(workspace_id, queue)
    elif seconds <= LONGEST_COUNTDOWN:
        publish(DISPATCH, workspace_id, queue, queue=ROUTINES, countdown=seconds)
