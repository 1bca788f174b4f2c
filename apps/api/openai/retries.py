"""Telling a client's automatic retry from a person who says the same thing again.

OpenAI's libraries send no idempotency key, but they number their tries. LangChain and n8n retry by themselves, so
their repeat is known only by the first caller's having left without an answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.accounts.models import ApiKey
from apps.api.models import RecentCall
from apps.chats.models import Message
from apps.core.database import fetch

CALL_LIFE = timedelta(minutes=20)  # Longer than a turn waits for a provider that is down.
LONGEST_BACKOFF = timedelta(seconds=10)  # An answer may be lost on its way. The libraries then wait 8 seconds at most.
COMES_BACK_WITHIN = timedelta(minutes=2)


@dataclass(frozen=True)
class Attempt:
    digest: UUID
    is_retry: bool
    has_own_key: bool

    @classmethod
    def of(cls, request: HttpRequest, key: ApiKey) -> "Attempt":
        own_key = request.headers.get("Idempotency-Key", "")
        signed = f"{key.id} {request.path} {own_key}\n".encode(errors="replace") + request.body
        digest = UUID(bytes=salted_hmac("openai call", signed, algorithm="sha256").digest()[:16])
        return cls(digest, request.headers.get("X-Stainless-Retry-Count", "0") != "0", bool(own_key))

    @transaction.atomic
    def message(self, store: Callable[[], Message]) -> Message:
        """The message that an earlier try stored, or else a new one."""
        fetch("SELECT pg_advisory_xact_lock(%(key)s)", {"key": self.digest.int >> 65})
        earlier = self._calls.filter(message__withheld=False).select_related("message").first()
        if earlier and self._repeats(earlier):
            return earlier.message
        message = store()
        RecentCall(digest=self.digest, workspace_id=message.workspace_id, message=message).save()
        return message

    def end(self, message: Message, *, answered: bool) -> None:
        self._calls.filter(message=message, answered=False).update(ended_at=timezone.now(), answered=answered)

    def turn_away(self) -> None:
        """After a first try is refused, its retry must not get the answer to the same words said earlier."""
        if not (self.is_retry or self.has_own_key):
            self._calls.filter(answered=True).delete()

    @property
    def _calls(self) -> QuerySet[RecentCall]:
        return RecentCall.objects.filter(digest=self.digest)

    def _repeats(self, earlier: RecentCall) -> bool:
        if self.has_own_key or earlier.ended_at is None:
            return self.has_own_key or self.is_retry
        since, message = timezone.now() - earlier.ended_at, earlier.message
        if earlier.answered:
            return self.is_retry and since < LONGEST_BACKOFF
        said_since = Message.objects.filter(chat=message.chat_id, role=Message.Role.USER, seq__gt=message.seq)
        return self.is_retry or (since < COMES_BACK_WITHIN and not said_since.exists())
