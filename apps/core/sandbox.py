"""Reading a stranger's file in a process of its own, so that no file can hang a worker or take its memory.

`python -m apps.core.sandbox READER SECONDS ARGUMENTS` is that process. It prints what the reader yields, as JSON lines.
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
    """`cause` is a key of the owner-facing explanations."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail


def read_apart(reader: str, *arguments: str, seconds: int) -> Generator[dict[str, Any], None, None]:
    """What the generator with the dotted path `reader` yields. Raises Unreadable."""
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        reader,
        str(seconds),
        json.dumps(arguments),
    ]  # Whatever the locale.
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                if not line.endswith(b"\n"):  # It died in the middle of a line.
                    break
                if "unreadable" in (record := json.loads(line)):
                    raise Unreadable(*record["unreadable"])
                yield record
            status = process.wait()
        finally:
            process.kill()
    if status in (-signal.SIGTERM, -signal.SIGINT):
        raise InterruptedError("The reader was stopped.")  # Through no fault of the file, so its job runs again.
    if status:
        raise Unreadable("file_too_complex" if status < 0 else "file_broken")


def _serve(reader: str, seconds: str, arguments: str) -> None:
    signal.alarm(int(seconds))
    os.nice(10)  # Replies come first.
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
    # Through its name, or `Unreadable` here would be another class than the one that readers raise.
    pkgutil.resolve_name("apps.core.sandbox._serve")(*sys.argv[1:])
