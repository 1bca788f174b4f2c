from datetime import date, timedelta
from typing import Annotated

from pydantic import Field, WithJsonSchema, field_validator

from apps.assistant.tools.base import Day, Tool, Turn
from apps.core.errors import Refusal
from apps.memory.batches import day_of
from apps.notebook.failure_log import count_by_reason, record_failure
from apps.notebook.models import FailureLogEntry, Reason

LATEST = 20
FURTHEST_BACK, FURTHEST_AHEAD = timedelta(days=366), timedelta(days=7)


class LogFailure(Tool):
    """Record that something the user had planned did not happen. Call it whenever they report that, once for each
    thing. If they give no reason, record it as unknown and ask; then call again with the same `what` and `day`."""

    name, writes, for_schedules = "log_failure", True, False

    what: str = Field(max_length=300, description="What was planned, in the user's language.")
    day: Day | None = Field(None, description="The day that it was planned for; today if left out.")
    reason: Annotated[Reason, WithJsonSchema({"type": "string", "enum": Reason.values})] = Reason.UNKNOWN
    why: str = Field("", max_length=500, description="The reason in the user's own words.")

    @field_validator("reason", mode="before")
    @classmethod
    def _by_code_or_label(cls, given: object) -> str:
        words = str(given).casefold()
        return next((one.value for one in Reason if words == one.label.casefold()), words.replace(" ", "_"))

    def run(self, turn: Turn) -> str:
        today = day_of(turn.chat, turn.source)
        if not today - FURTHEST_BACK <= (day := self.day or today) <= today + FURTHEST_AHEAD:
            raise Refusal(f"The day must be in the last year or the coming week. Today is {today}.")
        reason = Reason.OTHER if self.why and "reason" not in self.model_fields_set else self.reason
        new = record_failure(turn.locked_chat, what=self.what, day=day, reason=reason, why=self.why, source=turn.source)
        return f"Recorded for {day}." if new else "It was in the log already, and is up to date now."


class CountFailures(Tool):
    """The failure log: counts by reason, and the latest entries. Answer from it when asked why plans fall through."""

    name = "count_failures"

    since: Day | None = None
    until: Day | None = None

    def run(self, turn: Turn) -> str:
        rows = FailureLogEntry.objects.filter(
            chat=turn.chat, day__range=(self.since or date.min, self.until or date.max)
        )
        if turn.chat.is_group and turn.source.person_id:  # A member asks about their own plans.
            rows = rows.filter(source__person=turn.source.person_id)
        if not (tallies := count_by_reason(rows)):
            return "The log has no entries for that time."
        counts = (f"{tally.reason.label}: {tally.count} ({tally.percent}%)" for tally in tallies)
        latest = rows.order_by("-day", "-created_at")[:LATEST]
        lines = (f"{one.day:%a %Y-%m-%d} {one.what}: {one.why or one.get_reason_display()}" for one in latest)
        return "\n".join([f"Entries: {sum(tally.count for tally in tallies)}. By reason:", *counts, "Latest:", *lines])


TOOLS = [LogFailure, CountFailures]
