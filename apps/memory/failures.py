"""Memory updates that failed, and trying them again."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet

from apps.billing.entitlements import require_memory
from apps.bots.causes import explain
from apps.bots.models import Problem
from apps.chats.locking import locked
from apps.chats.models import Chat
from apps.core.jobs.enqueue import enqueue
from apps.core.models import Job
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.models import Skip

_RETRIED_CAUSES = (
    *("model_outage", "model_unset", "model_key", "model_quota", "model_missing"),
    *("own_model_key", "own_model_quota", "own_model_missing", "limit_tokens", "limit_crowded", "limit_suspended"),
    *("limit_share", "model_redirect", "own_model_redirect", "own_model_moved"),
    *("model_region", "own_model_region", "model_unreadable", "proxy", "open_files"),
)
_SLACK = timedelta(minutes=1)  # A problem is reported a moment before its job starts to wait.


@dataclass(frozen=True)
class UpdateDelay:
    """A memory update whose job is backing off or parked. No message is skipped meanwhile."""

    cause: str

    @property
    def explanation(self) -> str:
        return explain(self.cause)


def skips_of(chat: Chat) -> QuerySet[Skip]:
    return Skip.objects.filter(chat=chat, message__withheld=False).select_related("message").order_by("-message__seq")


def update_delay_of(chat: Chat) -> UpdateDelay | None:
    job = Job.objects.filter(kind=UPDATE_MEMORY, subject=chat.id).first()
    if job and job.parked:
        return UpdateDelay("internal")
    if job is None or job.retrying_since is None:
        return None
    causes = Problem.objects.filter(bot=chat.bot_id, area=Problem.Area.MEMORY, cause__in=_RETRIED_CAUSES)
    cause = causes.filter(at__gte=job.retrying_since - _SLACK).order_by("-at").values_list("cause", flat=True).first()
    return UpdateDelay(cause) if cause else None


def retry_updates(*, chat: Chat) -> None:
    """Read the skipped messages again, and end any wait."""
    require_memory(chat.workspace)
    with locked(chat):
        Skip.objects.filter(chat=chat).update(retrying=True)
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
