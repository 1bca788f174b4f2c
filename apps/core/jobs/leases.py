"""Claiming a job, proving the claim, and giving it back. All times are the database's.

What runs for every job is plain SQL, because the ORM cannot change a row and read it back in one statement.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from django.contrib.postgres.functions import TransactionNow
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.core.database import ASYNC_COMMIT, fetch
from apps.core.jobs.dispatch import UNSENT, dispatch, dispatch_after
from apps.core.models import Job

LEASE = timedelta(seconds=25)
CRASHES_BEFORE_PARKING = 8
RETRIES_WORTH_REPORTING = 3  # A failure that passes within seconds is not reported to the owner.
_BACKOFF = (1, 2, 4, 8, 15, 30, 30, 60)

STILL_OURS = "SELECT 1 FROM core_job WHERE id = %(id)s AND token = %(token)s AND lease_until > now()"


class LeaseLost(Exception):
    """Another worker may own the job now, so this one must write and send nothing more."""


class RetryLater(Exception):
    def __init__(self, delay: float) -> None:
        self.delay = delay


def backoff(failures: int) -> int:
    """Seconds to wait after `failures` earlier failures: six tries in 30 s, then about one a minute."""
    return _BACKOFF[min(failures, len(_BACKOFF) - 1)]


@dataclass(frozen=True)
class Lease:
    job_id: int
    token: UUID
    kind: str
    subject: UUID
    workspace_id: UUID
    queue: str
    crashes: int
    retries: int
    retrying_for: float

    def check(self) -> None:
        """Raise unless the job is still ours. Inside a transaction, it stays ours until the commit."""
        if not fetch(STILL_OURS + (" FOR UPDATE" if connection.in_atomic_block else ""), self._key):
            raise LeaseLost

    def keep(self) -> None:
        """Checks and renews the lease, for a job with long transactions: the heartbeat skips a locked row."""
        if not _extend(Job.objects.filter(id=self.job_id, token=self.token, lease_until__gt=TransactionNow())):
            raise LeaseLost

    def finish(self, *, more: bool) -> None:
        sql = f"DELETE FROM core_job WHERE id = %(id)s AND token = %(token)s AND NOT again RETURNING {ASYNC_COMMIT}"
        if more or not fetch(sql, self._key):
            self._release("crashes = 0, retries = 0, retrying_since = NULL")

    def retry(self, delay: float) -> None:
        self._release("crashes = 0, retries = retries + 1, retrying_since = coalesce(retrying_since, now())", delay)

    def crash(self) -> None:
        self._release(f"parked = crashes >= {CRASHES_BEFORE_PARKING}, parked_at = now()", backoff(self.crashes))

    def _release(self, changes: str, delay: float | None = None) -> None:
        sql = f"""
            UPDATE core_job
            SET token = NULL, lease_until = NULL, sent_at = NULL, {changes},
                run_at = coalesce(now() + make_interval(secs => %(delay)s), greatest(run_at, now()))
            WHERE id = %(id)s AND token = %(token)s
            RETURNING extract(epoch FROM run_at - now())::float
        """
        for (wait,) in fetch(sql, self._key | {"delay": delay}):
            dispatch_after(wait, self.workspace_id, self.queue)

    @property
    def _key(self) -> dict[str, object]:
        return {"id": self.job_id, "token": self.token}


def claim(job_id: int) -> Lease | None:
    """Takes the job if it is due and free, and sends the workspace's next job to Celery in its place."""
    # The run is counted as a crash in advance, because a killed worker cannot count it afterwards.
    # The commit waits for the disk: were a crash to undo it during a send, another worker would send too.
    sql = f"""
        UPDATE core_job AS job
        SET token = %(token)s, lease_until = now() + %(lease)s, sent_at = coalesce(sent_at, now()), again = false,
            crashes = crashes + 1
        WHERE id = %(id)s AND NOT parked AND run_at <= now() AND (lease_until IS NULL OR lease_until < now())
        RETURNING EXISTS (SELECT FROM core_job WHERE (workspace_id, queue) = (job.workspace_id, job.queue)
                                               AND id <> job.id AND {UNSENT}),
                  id, token, kind, subject, workspace_id, queue, crashes - 1, retries,
                  coalesce(extract(epoch FROM now() - retrying_since), 0)::float
    """
    if not (rows := fetch(sql, {"id": job_id, "token": uuid4(), "lease": LEASE})):
        return None
    others_wait, lease = rows[0][0], Lease(*rows[0][1:])
    if others_wait:
        dispatch(lease.workspace_id, lease.queue)
    return lease


@transaction.atomic
def renew(leases: Collection[Lease]) -> None:
    # Waiting for a row that its own worker has locked could deadlock; the next beat renews it.
    unlocked = Job.objects.filter(token__in=[lease.token for lease in leases]).select_for_update(skip_locked=True)
    _extend(Job.objects.filter(id__in=unlocked.values("id")))


def _extend(jobs: QuerySet[Job]) -> int:
    return jobs.update(lease_until=Now() + LEASE)
