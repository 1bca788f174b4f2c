"""Jobs that crashed too often in a row. They take no worker until they are retried, or new work comes for them."""

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.core.models import Job


def parked_jobs() -> QuerySet[Job]:
    """The parked jobs of every workspace, the latest first."""
    return Job.objects.filter(parked=True).order_by("-parked_at")


def retry(jobs: QuerySet[Job]) -> int:
    """Resets the crash counts and makes the jobs due, for the sweeper to send. Returns how many were not running."""
    return jobs.filter(token=None).update(parked=False, crashes=0, run_at=Now())
