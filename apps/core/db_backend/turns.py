"""Workspaces take turns at the pool's connections, so that one's slow statements leave some for the others."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

import psycopg

from apps.core.shares import SharedPlaces, ShareUsedUp

CONNECTIONS = 8  # In each process.


class NoTurn(psycopg.OperationalError):
    """Postgres may be well, but the workspace's share of the connections stayed in use."""


class Taker(NamedTuple):
    workspace_id: UUID
    urgent: bool  # May take the last connection, which is otherwise left for /healthz and for renewing leases.


@dataclass(eq=False)
class Turn:
    taker: Taker
    begun: threading.Event = field(default_factory=threading.Event)
    place: ExitStack = field(default_factory=ExitStack)


class Turns:
    """SharedPlaces with a queue: first come, first served, among the workspaces that are within their share."""

    def __init__(self, places: int) -> None:
        self._places, self._lock = SharedPlaces(places), threading.Lock()
        self._waiting: list[Turn] = []

    def begin(self, taker: Taker, *, seconds: float) -> Turn | None:
        with self._lock:
            if self._begin(turn := Turn(taker)):  # It passes nobody: those who wait are over their share.
                return turn
            self._waiting.append(turn)
        turn.begun.wait(seconds)
        with self._lock:
            if turn.begun.is_set():
                return turn
            self._waiting.remove(turn)
            return None

    def end(self, turn: Turn) -> None:
        with self._lock:
            turn.place.close()
            refused = set()
            for waiting in self._waiting.copy():
                if waiting.taker not in refused and self._begin(waiting):
                    self._waiting.remove(waiting)
                else:
                    refused.add(waiting.taker)

    def _begin(self, turn: Turn) -> bool:
        try:
            turn.place.enter_context(self._places.take(turn.taker.workspace_id, promised=0 if turn.taker.urgent else 1))
        except ShareUsedUp:
            return False
        turn.begun.set()
        return True
