import errno
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from psycopg.errors import InsufficientPrivilege
from redis import RedisError

from apps.core.database import outage_behind
from apps.core.jobs.heartbeat import unserved_queues

SECONDS = 7
SECONDS_BETWEEN_WRITES = 2


class Check:
    """Runs in a thread of its own, so that a disk or a commit that hangs holds up one thread and no request."""

    def __init__(self, trouble: Callable[[], str], *, if_silent: str) -> None:
        self._trouble, self._if_silent = trouble, if_silent
        self._thread = ThreadPoolExecutor(1, "healthz")
        self._run: Future[str] | None = None

    def start(self) -> None:
        if not self._run or self._run.done():
            self._deadline = time.monotonic() + SECONDS
            self._run = self._thread.submit(self._trouble)

    def outcome(self) -> str:
        assert self._run
        try:
            return self._run.result(self._deadline - time.monotonic())
        except TimeoutError:
            return self._if_silent


class PostgresTrouble:
    def __init__(self) -> None:
        self._written_at = -float("inf")

    def __call__(self) -> str:
        try:
            with db.connection.cursor() as cursor:
                cursor.execute("DELETE FROM core_job WHERE false")  # A read-only database refuses even this.
                if time.monotonic() - self._written_at > SECONDS_BETWEEN_WRITES:
                    # A new table needs a new block of the disk. A row would fit into one that its table already has.
                    cursor.execute("CREATE TEMPORARY TABLE healthz ON COMMIT DROP AS SELECT 1 AS probe")
                    self._written_at = time.monotonic()
        except db.Error as error:
            if not isinstance(error.__cause__, InsufficientPrivilege):
                return outage_behind(error) or "Postgres refuses to write."
        finally:
            db.connection.close()
        return ""


def _redis_trouble() -> str:
    try:
        return "\n".join(f"No worker serves the queue {queue}." for queue in unserved_queues())
    except RedisError:
        return "Redis does not answer."


def _folder_trouble() -> str:
    folders = {"temporary": None} | ({} if settings.S3 else {"files": Path(settings.MEDIA_ROOT)})
    found = []
    for name, folder in folders.items():
        try:
            if folder:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(bytes(8192))  # Some file systems keep a smaller file without a block of its own.
        except OSError as error:
            # The error's text may list paths, and anybody can read this page.
            found.append(f"The {name} folder cannot be written to: {os.strerror(error.errno or errno.EIO)}.")
    return "\n".join(found)


_CHECKS = (
    Check(PostgresTrouble(), if_silent="Postgres does not answer."),
    Check(_redis_trouble, if_silent="Redis does not answer."),
    Check(_folder_trouble, if_silent="The disk does not answer."),
)


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Returns 200 if Postgres and the folders take writes and every queue has a worker, and otherwise 503."""
    for check in _CHECKS:
        check.start()
    trouble = "\n".join(filter(None, (check.outcome() for check in _CHECKS)))
    return HttpResponse(f"{trouble or 'ok'}\n", status=503 if trouble else 200, content_type="text/plain")
