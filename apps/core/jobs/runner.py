"""The bodies of the Celery tasks: running one job, or one routine."""

import logging

from django import db
from django.utils.module_loading import import_string
from django_scopes import scope, scopes_disabled

from apps.core.database import on_behalf_of, outage_behind
from apps.core.jobs.heartbeat import kept_alive
from apps.core.jobs.kinds import kinds
from apps.core.jobs.leases import CRASHES_BEFORE_PARKING, Lease, LeaseLost, RetryLater, backoff, claim
from apps.core.logs import logging_job

logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    """Safe to call twice, or for a job that is gone: only a successful claim runs anything."""
    try:
        if lease := claim(job_id):
            with logging_job(lease.kind, lease.workspace_id, lease.subject):
                run_claimed(lease)
    except db.Error:
        logger.exception("Job %s could not be claimed or given back. The sweeper will send it again.", job_id)
    finally:
        db.connection.close()


def run_claimed(lease: Lease) -> None:
    if lease.crashes >= CRASHES_BEFORE_PARKING:
        logger.error("Job %s on %s never ends and is parked.", lease.kind, lease.subject)
        lease.crash()
        return
    try:
        kind = kinds[lease.kind]
        with kept_alive(lease, kind.deadline), scope(workspace=lease.workspace_id), on_behalf_of(lease.workspace_id):
            more = import_string(kind.handler)(lease)
    except RetryLater as retry:
        lease.retry(retry.delay)
    except LeaseLost:
        logger.warning("Job %s on %s outlived its lease; its result was dropped.", lease.kind, lease.subject)
    except Exception as error:
        db.connection.close()  # The connection itself may be what broke.
        if outage := outage_behind(error):  # It is no crash, or a few minutes of a full disk would park every job.
            logger.warning("Job %s on %s will be retried. %s", lease.kind, lease.subject, outage)
            lease.retry(backoff(lease.retries))
            return
        if lease.crashes + 1 < CRASHES_BEFORE_PARKING:
            logger.exception("Job %s on %s crashed.", lease.kind, lease.subject)
        else:
            logger.exception("Job %s on %s crashed again, and is parked.", lease.kind, lease.subject)
        lease.crash()
    else:
        lease.finish(more=more)


def run_routine(handler: str) -> None:
    with logging_job(handler), scopes_disabled():
        try:
            import_string(handler)()
        except Exception:
            logger.exception("A routine crashed.")
        finally:
            db.connection.close()
