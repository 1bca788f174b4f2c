from typing import NoReturn
from uuid import UUID

from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, RetryLater, backoff
from apps.llm.errors import AnswerLost, Misconfigured, Outage, OverLimit, Unreadable

SECONDS_WHEN_MISCONFIGURED = 300
LONGEST_WAIT = 6 * 3600
# Changing the plan, a limit or a key ends the wait early, so this retry only has to catch a new month.
SECONDS_WHEN_OVER_LIMIT = 3600


def retry_after_model_error(
    error: Outage | Misconfigured, bot: Bot, lease: Lease, area: Problem.Area, *, chat_id: UUID | None = None
) -> NoReturn:
    """Raises RetryLater for a background job's model error. Nobody is waiting, so the job never gives up."""
    if isinstance(error, Misconfigured) or lease.retries >= RETRIES_WORTH_REPORTING:
        report(bot, area, error.cause, error.detail, chat_id=chat_id)
    if isinstance(error, Misconfigured):
        raise RetryLater(SECONDS_WHEN_OVER_LIMIT if isinstance(error, OverLimit) else SECONDS_WHEN_MISCONFIGURED)
    # The provider bills for a lost or unreadable answer too, so retries get rarer the longer the outage lasts.
    thinning = min(lease.retrying_for / 2, LONGEST_WAIT) if isinstance(error, AnswerLost | Unreadable) else 0
    raise RetryLater(max(backoff(lease.retries), error.retry_after, thinning))
