import json

from django.db import models

from apps.accounts.models import TenantModel
from apps.chats.models import Message
from apps.core.text import clean_json

COPIED_FROM = "copied_from"  # A key of a call's trace: the ids of the other chats whose cards are in the result.


class ToolRound(TenantModel):
    """One model answer that called tools. It is stored before they run, so that a retried turn resumes from it."""

    question = models.ForeignKey(Message, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveSmallIntegerField()
    said = models.TextField(help_text="The provider's message, as JSON. Empty once it is erased.")
    usage_id = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["question", "number"], name="round_is_numbered_once")]


class ToolCall(TenantModel):
    """One call in a round. A tool that writes commits its result in the same transaction as its change."""

    round = models.ForeignKey(ToolRound, models.CASCADE, related_name="+", db_index=False)
    position = models.PositiveIntegerField()
    name = models.TextField()
    arguments = models.TextField()
    result = models.TextField(blank=True, help_text="Empty until it has run.")
    failed = models.BooleanField(default=False)
    milliseconds = models.PositiveIntegerField(default=0)
    trace = models.JSONField(default=dict, help_text="Its model call, its sources, and whom it asked.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "position"], name="call_is_numbered_once")]
        indexes = [
            models.Index(fields=["workspace"], condition=models.Q(trace__has_key=COPIED_FROM), name="copying_calls")
        ]

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000

    @property
    def specialist(self) -> str | None:
        return str(self.trace["specialist"]) if "specialist" in self.trace else None

    @property
    def given(self) -> list[tuple[str, str]]:
        """The arguments as (name, value) pairs for display."""
        try:
            pairs = clean_json(json.loads(self.arguments)).items()
        except (ValueError, AttributeError, RecursionError):
            return [("", self.arguments)]
        return [
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) for name, value in pairs
        ]
