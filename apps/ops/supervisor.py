"""Running child processes: starting them, restarting the ones that die, and stopping them in order."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from django.core.management import CommandError

PR_SET_PDEATHSIG = 1
STEADY_SECONDS = 30
LONGEST_PAUSE = 15


class Stopped(KeyboardInterrupt):
    """Raised on SIGTERM or Ctrl-C. It is a KeyboardInterrupt, so that psycopg cancels its running query."""


@dataclass
class Child:
    name: str
    command: Sequence[str]
    options: dict[str, Any] = field(default_factory=dict)  # For Popen.
    stop_signal: signal.Signals = signal.SIGTERM
    before_start: Callable[[], None] = lambda: None
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_at: float | None = None
    quick_deaths: int = 0

    @property
    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def kill_its_group(self) -> None:
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None


class Supervisor:
    """Runs child processes, and stops them in reverse order of starting, so that servers outlive their clients."""

    def __init__(self, inherited: Sequence[int] = ()) -> None:
        self._inherited = inherited
        self._tiers: list[tuple[Sequence[Child], float]] = []

    def __enter__(self) -> "Supervisor":
        self._on_stop_signals(_raise_stopped)
        return self

    def __exit__(self, *_: object) -> None:
        self._on_stop_signals(signal.SIG_IGN)
        for children, grace in reversed(self._tiers):
            for child in children:
                if child.process:
                    child.process.send_signal(child.stop_signal)
            deadline = time.monotonic() + grace
            while any(child.alive for child in children) and time.monotonic() < deadline:
                time.sleep(0.05)
            for child in children:
                child.kill_its_group()

    def start(self, *children: Child, grace: float) -> None:
        self._tiers.append((children, grace))
        for child in children:
            self._spawn(child)

    def wait_until(self, ready: Callable[[], bool], what: str, seconds: float) -> None:
        """Waits until `ready()` is true. A child that dies during start-up is reported, not restarted."""
        deadline = time.monotonic() + seconds
        while not ready():
            for child in self._children():
                if not child.alive:
                    raise CommandError(f"{child.name} stopped while starting. Its own output above names the cause.")
            if time.monotonic() > deadline:
                raise CommandError(f"{what} did not start within {seconds:g} seconds.")
            time.sleep(0.1)

    def run_forever(self) -> None:
        while True:
            time.sleep(0.25)
            for child in self._children():
                if not child.alive:
                    self._restart(child)

    def _restart(self, child: Child) -> None:
        now = time.monotonic()
        if child.restart_at is None:
            child.kill_its_group()  # The dead child's subprocesses may still hold a port.
            child.quick_deaths = child.quick_deaths + 1 if now - child.started_at < STEADY_SECONDS else 0
            child.restart_at = now + min(2**child.quick_deaths / 4, LONGEST_PAUSE)
            print(f"{child.name} stopped; starting it again.", file=sys.stderr, flush=True)
        elif now >= child.restart_at:
            self._spawn(child)

    def _spawn(self, child: Child) -> None:
        child.before_start()
        child.started_at, child.restart_at = time.monotonic(), None
        # A new session keeps Ctrl-C from reaching the child directly, so that children are stopped in order.
        child.process = subprocess.Popen(
            child.command,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=self._inherited,
            preexec_fn=lambda: _die_with_parent(child.stop_signal),
            **child.options,
        )

    def _children(self) -> list[Child]:
        return [child for children, _ in self._tiers for child in children]

    @staticmethod
    def _on_stop_signals(handler: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respects nohup.
                signal.signal(number, handler)


@contextmanager
def stoppable(message: str) -> Iterator[None]:
    """Turns SIGTERM and Ctrl-C into a CommandError, so that the command's clean-up still runs."""
    try:
        with Supervisor():
            yield
    except Stopped:
        raise CommandError(message) from None


def _raise_stopped(*_: object) -> None:
    raise Stopped


def _die_with_parent(number: signal.Signals) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(number))
