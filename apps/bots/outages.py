from typing import NoReturn
from uuid import UUID

from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, RetryLater, backoff
from apps.llm.errors import AnswerLost, Misconfigured, Outage, OverLimit

SECONDS_WHEN_MISCONFIGURED = 300
LONGEST_WAIT = 6 * 3600
SECONDS_WHEN_OVER_LIMIT = 3600  # A change of plan, limit or key ends the wait, so this is for the month's turn.


def wait_out(
    error: Outage | Misconfigured, bot: Bot, lease: Lease, area: Problem.Area, *, chat_id: UUID | None = None
) -> NoReturn:
    """Nobody is waiting for background work, so it outlasts any outage and skips nothing."""
    if isinstance(error, Misconfigured) or lease.retries >= RETRIES_WORTH_REPORTING:
        report(bot, area, error.cause, error.detail, chat_id=chat_id)
    if isinstance(error, Misconfigured):
        raise RetryLater(SECONDS_WHEN_OVER_LIMIT if isinstance(error, OverLimit) else SECONDS_WHEN_MISCONFIGURED)
    # Each such try is charged, so they thin out as the outage goes on.
    thinning = min(lease.retrying_for / 2, LONGEST_WAIT) if isinstance(error, AnswerLost) else 0
    raise RetryLater(max(backoff(lease.retries), error.retry_after, thinning))
