"""A schema's `pattern`, checked by RE2. Python cannot interrupt its own `re`, so a slow one would stop the worker."""

import re
from collections.abc import Iterator
from typing import Any

import re2
from jsonschema import ValidationError

MOST_BYTES = 512 * 1024  # This bounds the time that a pattern takes, too.

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|.)")


def compiled(pattern: str) -> Any | None:
    """None for what RE2 cannot run: a look-around, a back reference or a huge pattern."""
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = MOST_BYTES, False, True
    try:
        # JSON Schema writes a character as \u0410, and RE2 as \x{0410}.
        return re2.compile(_ESCAPE.sub(lambda one: rf"\x{{{one[1]}}}" if one[1] else one[0], pattern), options)
    except re2.error:
        return None


def mismatches(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Only an MCP tool can have a pattern that RE2 cannot run. That one is left to the tool's server."""
    if isinstance(value, str) and (expression := compiled(pattern)) and not expression.search(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
