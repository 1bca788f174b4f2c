"""What apps register in `AppConfig.ready`. Handlers are dotted paths, so only workers import them."""

from dataclasses import dataclass
from typing import Literal

Queue = Literal["replies", "background"]


@dataclass(frozen=True)
class Kind:
    handler: str
    queue: Queue
    deadline: float


@dataclass(frozen=True)
class Routine:
    every: float
    queue: Queue


kinds: dict[str, Kind] = {}
routines: dict[str, Routine] = {}


def register_job(name: str, handler: str, *, queue: Queue, deadline: float) -> None:
    """`handler(lease)` returns whether work remains. Its lease is renewed for at most `deadline` seconds."""
    kinds[name] = Kind(handler, queue, deadline)


def register_routine(handler: str, *, every: float, queue: Queue = "background") -> None:
    """Have beat call `handler()` every so many seconds, outside any workspace's scope."""
    routines[handler] = Routine(every, queue)
