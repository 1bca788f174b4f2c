"""The limit on open files. Each connection takes one, and the usual 1,024 is less than a busy worker needs."""

import errno
import os
import resource
from contextlib import suppress

NEEDED = 8192  # A web server takes up to 4,096 connections, and each of a worker's 960 threads may hold three.
_WANTED = (65_536, 10_240)  # macOS may refuse the first, whatever its hard limit says.
_NONE_LEFT = (errno.EMFILE, errno.ENFILE)


def raise_limit() -> None:
    """Raises the soft limit as far as is useful and allowed. Child processes inherit it."""
    soft, hard = map(_number, resource.getrlimit(resource.RLIMIT_NOFILE))
    for wanted in _WANTED:
        with suppress(ValueError, OSError):
            if soft < min(wanted, hard):
                limits = min(wanted, hard), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            return


def limit() -> int:
    return _number(resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def ran_out(error: BaseException | None) -> bool:
    """Whether the error came of having no file left."""
    while error:
        if isinstance(error, OSError) and error.errno in _NONE_LEFT:
            return True
        error = error.__cause__
    try:  # A look-up of a name that lacked a file may report only that the name is unknown.
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as refusal:
        return refusal.errno in _NONE_LEFT
    return False


def _number(limit: int) -> int:
    return 2**63 if limit == resource.RLIM_INFINITY else limit
