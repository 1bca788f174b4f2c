from datetime import timedelta
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet
from django.utils import timezone

from apps.bots.models import Bot, Problem
from apps.core.counters import PROBLEMS


def report(bot: Bot, area: Problem.Area, cause: str, detail: str = "", *, chat_id: UUID | None = None) -> None:
    PROBLEMS.add(area, cause)
    problem = Problem(
        workspace_id=bot.workspace_id,
        bot=bot,
        area=area,
        cause=cause,
        detail=detail,
        chat_id=chat_id,
        at=timezone.now(),
    )
    Problem.objects.bulk_create(
        [problem],
        update_conflicts=True,
        unique_fields=["bot", "area", "cause"],
        update_fields=["detail", "chat_id", "at"],
    )


def recent_problems(bot: Bot | OuterRef) -> QuerySet[Problem]:
    """The last week's problems, except the workspace's limits, which would still show after they were lifted."""
    recent = Problem.objects.filter(bot=bot, at__gt=timezone.now() - timedelta(days=7))
    return recent.exclude(cause__in=("limit_tokens", "limit_crowded", "limit_suspended")).order_by("-at")


def dismiss(bot: Bot, area: Problem.Area | None = None, cause: str = "") -> None:
    Problem.objects.filter(Q(area=area) if area else Q(), Q(cause=cause) if cause else Q(), bot=bot).delete()
