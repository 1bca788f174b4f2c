"""Workspaces take turns at the pool's connections, so that one's slow statements leave some for the others."""

import threading
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field

from apps.core.shares import SharedPlaces, ShareUsedUp


@dataclass(eq=False)
class Turn:
    workspace: Hashable
    begun: threading.Event = field(default_factory=threading.Event)
    place: ExitStack = field(default_factory=ExitStack)


class Turns:
    """SharedPlaces with a queue: first come, first served, among the workspaces that are within their share."""

    def __init__(self, places: SharedPlaces) -> None:
        self._places, self._lock = places, threading.Lock()
        self._waiting: list[Turn] = []

    def begin(self, workspace: Hashable, *, seconds: float) -> Turn | None:
        with self._lock:
            self._waiting.append(turn := Turn(workspace))
            self._admit()
        turn.begun.wait(seconds)
        with self._lock:
            if turn.begun.is_set():
                return turn
            self._waiting.remove(turn)
            return None

    def end(self, turn: Turn) -> None:
        with self._lock:
            turn.place.close()
            self._admit()

    def _admit(self) -> None:
        refused = set()
        for turn in self._waiting.copy():
            if turn.workspace in refused:
                continue
            try:
                turn.place.enter_context(self._places.take(turn.workspace))
            except ShareUsedUp:
                refused.add(turn.workspace)
            else:
                self._waiting.remove(turn)
                turn.begun.set()
