"""Sends whatever is due and not on its way, so that neither a dead worker nor an emptied Redis loses a job."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet, Subquery
from django.db.models.functions import Now

from apps.core.jobs.broker import queue_length
from apps.core.jobs.dispatch import dispatch
from apps.core.jobs.heartbeat import lease_cutoff, note_routine
from apps.core.models import Job

# A worker that has taken a message may need this long to claim its job.
TIME_TO_CLAIM = timedelta(seconds=3)


def sweep() -> int:
    """Returns how many jobs it sent."""
    note_routine()
    with lease_cutoff() as cutoff:
        stranded = Job.objects.filter(lease_until__lt=cutoff)
        for queue in settings.QUEUE_THREADS:
            stranded |= _lost_in(queue)
        with transaction.atomic():
            unlocked = stranded.select_for_update(skip_locked=True).values("id")
            Job.objects.filter(id__in=unlocked).update(token=None, lease_until=None, sent_at=None)
    unsent = Job.objects.filter(sent_at=None, token=None, parked=False, run_at__lte=Now())
    return sum(dispatch(*place) for place in unsent.values_list("workspace_id", "queue").distinct())


def _lost_in(queue: str) -> QuerySet[Job]:
    """Jobs whose message has left Redis with no claim. One that is still there is never sent again.

    A queue is first in, first out, so a message has left it if it is empty, or if a later one is running.
    """
    sent = Job.objects.filter(queue=queue).exclude(sent_at=None)
    left_before: Any = Now()
    if queue_length(queue):
        left_before = Subquery(sent.exclude(token=None).order_by("-sent_at").values("sent_at")[:1])
    return sent.filter(token=None, sent_at__lt=left_before - TIME_TO_CLAIM)
