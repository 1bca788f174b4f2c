"""Listing one bot's parked jobs for its owner, and retrying them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.apps import apps
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.core.jobs.parked import parked_jobs, retry
from apps.core.models import Job

SHOWN = 10

# The models, besides Bot, whose rows can be the subject of a bot's job.
_SUBJECTS = ("chats.Chat", "knowledge.Document", "imports.Import", "integrations.Site", "telegram.Connection")
_WORK = {
    "turn": _("Replies"),
    "memory": _("Memory"),
    "summary": _("Summaries"),
    "overview": _("People"),
    "index": _("Search by words"),
    "embed": _("Search by meaning"),
    "tag": _("Tags"),
    "document": _("Documents"),
    "site": _("Sites"),
    "cards": _("Cards"),
    "import": _("Imports"),
    "import.erase": _("Imports"),
    "sync": _("Account sync"),
    "sync.tell": _("Account sync"),
    "schedules.timers": _("Schedules"),
    "retention": _("Retention"),
    "telegram.register": "Telegram",
}


@dataclass(frozen=True)
class Parked:
    kind: str
    at: datetime
    chat_id: UUID | None

    @property
    def work(self) -> str:
        return str(_WORK.get(self.kind, self.kind))


def jobs_parked_for(bot: Bot) -> QuerySet[Job]:
    parked, its = parked_jobs().filter(workspace_id=bot.workspace_id), Q(subject=bot.id)
    subjects = list(parked.values_list("subject", flat=True))
    for name in _SUBJECTS if subjects else ():
        its |= Q(subject__in=_among(name, bot, subjects))
    return parked.filter(its) if subjects else parked.none()


def latest_parked(bot: Bot) -> list[Parked]:
    jobs = list(jobs_parked_for(bot)[:SHOWN])
    chats = set(_among("chats.Chat", bot, [job.subject for job in jobs]))
    return [Parked(job.kind, job.parked_at, job.subject if job.subject in chats else None) for job in jobs]


def retry_parked(*, bot: Bot) -> None:
    retry(jobs_parked_for(bot))


def _among(model: str, bot: Bot, ids: list[UUID]) -> list[UUID]:
    return list(apps.get_model(model)._base_manager.filter(bot=bot, id__in=ids).values_list("id", flat=True))
