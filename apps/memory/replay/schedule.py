"""Runs a replay's drafts a few at a time, so that live chats keep most of the workers."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.chats.locking import LockedChat
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.isolation import isolated
from apps.core.models import Job
from apps.memory.apps import REDRAFT
from apps.memory.models import Draft, Replay

AT_ONCE = 5
REHEARSAL_LIFE = timedelta(days=1)


@transaction.atomic
def advance(replay: Replay) -> None:
    """Start drafts in place of those that ended, or finish the replay. Safe to call at any time."""
    running = Replay.objects.filter(id=replay.id, status=Replay.Status.RUNNING)
    if not running.select_for_update(no_key=True).values_list("id"):
        return
    drafts = Draft.objects.filter(replay=replay)
    busy = drafts.filter(status=Draft.Status.RUNNING).count()
    waiting = drafts.filter(status=Draft.Status.WAITING)
    starting = list(waiting.select_for_update(skip_locked=True).values_list("id", flat=True)[: max(AT_ONCE - busy, 0)])
    drafts.filter(id__in=starting).update(status=Draft.Status.RUNNING)
    for draft_id in starting:
        enqueue(REDRAFT, draft_id, replay.workspace_id)
    if not (busy or starting or waiting.exists()):
        running.update(status=Replay.Status.DONE)


@transaction.atomic
def cancel(*, replay: Replay, cause: str = "") -> None:
    """Chats that are done keep their new memory, and the rest keep their old one."""
    running = Replay.objects.filter(id=replay.id, status=Replay.Status.RUNNING)
    if running.update(status=Replay.Status.CANCELLED, cause=cause):
        Draft.objects.filter(replay=replay, status=Draft.Status.RUNNING).update(status=Draft.Status.WAITING, sheet=[])


def reset_drafts(chat: LockedChat) -> None:
    """After an erasure in the chat, its drafts are dropped and a running rebuild or fill begins it again."""
    Draft.objects.filter(chat=chat, replay__kind=Replay.Kind.REHEARSAL).delete()
    Draft.objects.filter(chat=chat).update(sheet=[], epoch=None)


def maintain_replays() -> None:
    """Fails drafts whose job is parked, advances replays in case a chat was deleted, and deletes old rehearsals."""
    parked = Job.objects.filter(kind=REDRAFT, parked=True)
    Draft.objects.filter(id__in=parked.values("subject")).update(status=Draft.Status.FAILED, cause="internal", sheet=[])
    parked.delete()
    for replay in Replay.objects.filter(status=Replay.Status.RUNNING):
        with isolated(replay.id):
            advance(replay)
    Replay.objects.filter(kind=Replay.Kind.REHEARSAL, created_at__lt=timezone.now() - REHEARSAL_LIFE).delete()
