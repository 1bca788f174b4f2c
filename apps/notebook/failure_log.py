"""The failure log: what was planned and did not happen, and why."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.core.text import one_line
from apps.core.words import stems
from apps.notebook.models import FailureLogEntry, Reason


@dataclass(frozen=True)
class Tally:
    reason: Reason
    count: int
    percent: int


def record_failure(chat: LockedChat, *, what: str, day: date, reason: str, why: str, source: Message) -> bool:
    """Logs a failure and returns whether it is new. If it is already logged, a known reason updates that entry."""
    told = {"reason": reason, "why": one_line(why), "source": source}
    for logged in FailureLogEntry.objects.filter(chat=chat, day=day, source__person=source.person_id):
        if (stems(logged.what) or logged.what) == (stems(what) or what):
            if reason != Reason.UNKNOWN:
                FailureLogEntry.objects.filter(id=logged.id).update(**told)
            return False
    whose = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id, "chat": chat}
    FailureLogEntry.objects.create(**whose, what=one_line(what), day=day, **told)
    return True


def count_by_reason(failures: QuerySet[FailureLogEntry]) -> list[Tally]:
    """Counts the failures by reason, the most common first."""
    counts = dict(failures.values_list("reason").annotate(count=Count("*")).order_by("-count", "reason"))
    total = sum(counts.values())
    return [Tally(Reason(reason), count, round(100 * count / total)) for reason, count in counts.items()]
