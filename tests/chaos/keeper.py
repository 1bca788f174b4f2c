"""The run's processes: what systemd or Docker would do for them, and the means to hurt them."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from apps.ops.supervisor import Supervisor

LONGEST_STOP = 180


class Keeper(Supervisor):
    """Only the main thread may start a child, because a child dies with the thread that started it."""

    def __init__(self, logs):
        super().__init__()
        self._logs, self._log_sizes, self._pauses = logs, {}, {}
        self.unprovoked, self.refused_starts = [], 0

    def start(self, *children, grace):
        for child in children:
            child.options |= {"stdout": (self._logs / f"{child.name}.log").open("a"), "stderr": subprocess.STDOUT}
        super().start(*children, grace=grace)

    def named(self, name):
        return next(child for child in self._children() if child.name == name)

    def hit(self, name, number=signal.SIGKILL, *, pause=0):
        """Returns once it has ended, and whether it was running. It is started again `pause` seconds later."""
        if not (process := self.named(name).process) or process.poll() is not None:
            return False
        self._pauses[process.pid] = pause
        with suppress(ProcessLookupError):
            (os.killpg if number == signal.SIGKILL else os.kill)(process.pid, number)
        process.wait(LONGEST_STOP)
        return True

    @contextmanager
    def frozen(self, name):
        """The parent is stopped first, so that it starts no child that would be missed."""
        (parent := psutil.Process(self.named(name).process.pid)).suspend()
        family = [parent, *parent.children(recursive=True)]
        try:
            _signal_all(family, signal.SIGSTOP)
            yield
        finally:
            _signal_all(family, signal.SIGCONT)

    def tend(self):
        for child in self._children():
            if child.process and not child.alive:
                if child.process.pid not in self._pauses:
                    self._note_end(child)
                child.restart_at = time.monotonic() + self._pauses.pop(child.process.pid, 1)
                child.kill_its_group()
            elif not child.process and time.monotonic() >= child.restart_at:
                self._log_sizes[child.name] = child.options["stdout"].seek(0, os.SEEK_END)
                self._spawn(child)

    def _note_end(self, child):
        """A command that cannot reach a server as it starts says so and ends. Once it runs, it must outlast both."""
        with (self._logs / f"{child.name}.log").open("rb") as log:
            log.seek(self._log_sizes.get(child.name, 0))
            said = log.read().decode(errors="replace")
        if re.search(r"CommandError|ops/separate\.py", said):
            self.refused_starts += 1
        else:
            self.unprovoked.append(child.name)


def _signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
