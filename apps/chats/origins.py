from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Origin:
    """Who first sent a forwarded message, and when. Somebody who hides their account has only a name."""

    author: str
    name: str
    sent_at: datetime | None = None
