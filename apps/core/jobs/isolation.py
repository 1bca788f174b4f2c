"""For a loop over many tenants' rows, in which one bad row must not stop the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django import db

from apps.core.jobs.leases import LeaseLost, RetryLater

logger = logging.getLogger(__name__)


@contextmanager
def isolated(subject: object, *, passing: type[Exception] = RetryLater) -> Iterator[None]:
    """Logs a crash in the block and goes on. `passing` is no crash. Use it outside any transaction."""
    try:
        yield
    except (LeaseLost, RetryLater, passing):
        raise
    except Exception as error:
        # An error with no SQLSTATE is the connection's, and every further row would only wait for it again.
        if isinstance(error, db.OperationalError | db.InterfaceError) and not getattr(error.__cause__, "sqlstate", ""):
            raise
        logger.exception("The work on %s crashed. The rest goes on.", subject)
