"""What apps register in `AppConfig.ready`. Handlers are dotted paths, so only workers import them."""

from dataclasses import dataclass
from typing import Literal

Queue = Literal["replies", "background"]


@dataclass(frozen=True)
class Kind:
    handler: str
    queue: Queue
    deadline: float


kinds: dict[str, Kind] = {}
routines: dict[str, float] = {}  # Each handler, and the seconds between its runs.


def register_job(name: str, handler: str, *, queue: Queue, deadline: float) -> None:
    """`handler(lease)` returns whether work remains. Its lease is renewed for at most `deadline` seconds."""
    kinds[name] = Kind(handler, queue, deadline)


def register_routine(handler: str, *, every: float) -> None:
    """Have beat call `handler()` every so many seconds, outside any workspace's scope."""
    routines[handler] = every


def task_name(kind: str) -> str:
    return f"remembot.{kind}"
