"""Recording the forms that were sent, so that Postgres lets only one of two equal requests act."""

import time
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import Q
from django.db.models.functions import Now

from apps.core.database import release_connection
from apps.core.models import Submission

KEPT = timedelta(days=30)
# For this long, the same values count as a repeat even from a newer page, which is what Back loads.
FORM_IS_RECENT, BUTTON_IS_RECENT = timedelta(hours=1), timedelta(minutes=10)
LONGEST_WAIT = timedelta(seconds=30)


def claim(new: Submission, *, on_purpose: bool) -> Submission | None:
    """Stores `new` and returns None, or returns the submission that it repeats, after waiting for that to end."""
    # A button is meant anew after anything else was done, as in Pause, Resume, Pause.
    is_over = Q(is_button=True) & (~Q(content=new.content or "") | Q(created_at__lt=Now() - BUTTON_IS_RECENT))
    is_over |= Q(created_at__lt=Now() - FORM_IS_RECENT)
    if on_purpose:
        is_over |= Q(content=new.content)
    recent = Submission.objects.filter(user=new.user, content__isnull=False)
    if not Submission.objects.filter(key=new.key).exists():
        recent.filter(is_over).exclude(key=new.key).update(content=None)
    same = Submission.objects.filter(Q(key=new.key) | (Q(content=new.content) if new.content else Q()))
    while True:
        try:
            new.save(force_insert=True)
        except IntegrityError:
            while same.filter(state=Submission.State.RUNNING, created_at__gt=Now() - LONGEST_WAIT).exists():
                release_connection()
                time.sleep(0.1)
            # There is none if the earlier one was refused meanwhile.
            if earlier := same.filter(key=new.key).first() or same.first():
                return earlier
        else:
            return None


def finish(submission: Submission, state: Submission.State, led_to: str = "") -> None:
    Submission.objects.filter(key=submission.key).update(state=state, led_to=led_to)


def prune_submissions() -> None:
    Submission.objects.filter(created_at__lt=Now() - KEPT).delete()
