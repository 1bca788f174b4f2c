"""Removing users' text and secrets from messages and exceptions before they are logged."""

import os
import re
import sys
import traceback
from collections.abc import Iterator

MOST_CAUSES = 10

_ADDRESS = re.compile(r"\b([a-z][a-z0-9+]{1,20}://)(?:\S*@)?([^\s/?#'\"]*)[^\s'\"]*")
_QUOTED = re.compile(r"(?<!\w)b?['\"].*")  # To the line's end, since the text may hold quotes of its own.
# These exceptions' messages describe the code, the settings or a connection, and never contain users' data.
_HARMLESS = {
    *("builtins.ImportError", "builtins.NameError", "django.core.exceptions.ImproperlyConfigured"),
    *("redis.exceptions.ConnectionError", "redis.exceptions.TimeoutError", "kombu.exceptions.OperationalError"),
    "psycopg_pool.PoolTimeout",
}


def without_addresses(text: str) -> str:
    """Cuts each URL down to its scheme and host. The rest may hold a password, a token or a search query."""
    return _ADDRESS.sub(r"\1\2", text)


def without_quotes(text: str) -> str:
    """A library message's first line, up to its first quote. Libraries quote the data that they could not handle."""
    return _QUOTED.sub("…", text.partition("\n")[0])


def described(error: BaseException) -> str:
    """The exception's type and codes, without its message, which may quote a row, an input or a prompt."""
    facts = " ".join(filter(None, _facts(error)))
    return f"{type(error).__name__}: {facts}" if facts else type(error).__name__


def traceback_of(error: BaseException) -> str:
    """A traceback like Python's, but with each exception's message replaced by its type and codes."""
    chain = [error]
    while len(chain) < MOST_CAUSES and (earlier := _earlier(chain[-1])):
        chain.append(earlier)
    return "\n\nThat led to this:\n\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(one.__traceback__))}{described(one)}"
        for one in reversed(chain)
    )


def _earlier(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return error.exceptions[0]
    return error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _facts(error: BaseException) -> Iterator[str | None]:
    psycopg = sys.modules.get("psycopg")  # If psycopg has not been imported, the error cannot be one of its own.
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    if kinds & _HARMLESS:
        yield str(error)
    elif "django.db.utils.Error" in kinds and error.__cause__:
        yield from _facts(error.__cause__)
    elif psycopg and isinstance(error, psycopg.Error):
        if error.sqlstate:
            yield from (error.sqlstate, error.diag.table_name, error.diag.column_name, error.diag.constraint_name)
        elif isinstance(error, psycopg.OperationalError):  # A connection error has no SQLSTATE and quotes no statement.
            yield str(error).partition("\n")[0]
    elif isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        yield os.strerror(error.errno) if type(error).__module__ == "builtins" else f"errno {error.errno}"
    elif type(error).__module__.startswith("apps."):
        yield from (str(getattr(error, name, "")) for name in ("cause", "code"))
