"""Reading an untrusted file in a subprocess, so that no file can hang a worker or exhaust its memory.

The subprocess is `python -m apps.core.sandbox READER SECONDS ARGUMENTS`. It prints the reader's output as JSON lines.
"""

import json
import os
import pkgutil
import resource
import signal
import subprocess
import sys
from collections.abc import Generator
from typing import Any

MEMORY_LIMIT = 1024 * 1024 * 1024
_INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "PYTHONDONTWRITEBYTECODE")  # No secrets.


class Unreadable(Exception):
    """A file cannot be read. `cause` is a key of `bots.causes.EXPLANATIONS`."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail


def read_in_sandbox(reader: str, *arguments: str, seconds: int) -> Generator[dict[str, Any], None, None]:
    """Runs the generator at the dotted path `reader` in a subprocess, and yields its records. Raises Unreadable."""
    # JSON is ASCII, so the arguments arrive intact in any locale.
    command = [sys.executable, "-P", "-m", __name__, reader, str(seconds), json.dumps(arguments)]
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                if not line.endswith(b"\n"):  # The subprocess died in the middle of a line.
                    break
                if "unreadable" in (record := json.loads(line)):
                    raise Unreadable(*record["unreadable"])
                yield record
            status = process.wait()
        finally:
            process.kill()
    if status in (-signal.SIGTERM, -signal.SIGINT):
        raise InterruptedError("The reader was stopped.")  # The file is not at fault, so the job must run again.
    if status:
        raise Unreadable("file_too_complex" if status < 0 else "file_broken")


def _serve(reader: str, seconds: str, arguments: str) -> None:
    signal.alarm(int(seconds))
    os.nice(10)  # A low priority leaves the CPU to replies.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        for record in pkgutil.resolve_name(reader)(*json.loads(arguments)):
            print(json.dumps(record), flush="progress" in record)
    except Unreadable as error:
        print(json.dumps({"unreadable": [error.cause, error.detail]}))
    except (MemoryError, RecursionError):
        print(json.dumps({"unreadable": ["file_too_complex"]}))


if __name__ == "__main__":
    # Imported by its dotted path, because `__main__.Unreadable` is a different class from the one that readers raise.
    pkgutil.resolve_name("apps.core.sandbox._serve")(*sys.argv[1:])
