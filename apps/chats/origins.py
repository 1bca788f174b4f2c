from dataclasses import dataclass
from datetime import datetime

from apps.core.text import one_line, without_tokens


@dataclass(frozen=True)
class Origin:
    """Who first sent a forwarded message, and when. Somebody who hides their account has only a name."""

    author: str
    name: str
    sent_at: datetime | None = None
    label: str = ""  # How the author is shown.

    @property
    def written_at(self) -> datetime | None:
        return self.sent_at if self.sent_at and self.sent_at.timestamp() else None


def label_of(name: str, username: str, signature: str) -> str:
    """A channel's post may be signed by whoever wrote it."""
    parts = (name, username and f"(@{username})", signature and f"/ {signature}")
    return without_tokens(one_line(" ".join(parts)))
