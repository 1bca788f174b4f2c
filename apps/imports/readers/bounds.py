"""Limits on nesting and value length, since a streaming parser's cost grows with the square of either."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from apps.core.sandbox import Unreadable
from apps.core.text import DEEPEST_NESTING
from apps.imports.readers.repairs import RepairedJson

LONGEST_VALUE = 16 * 1024 * 1024

_MARKS = b'"[]{}'
_ALL_BUT_MARKS = bytes(byte for byte in range(256) if byte not in _MARKS)
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))


def next_read(usual: int, *, unfinished: int) -> int:
    """The size of the next read. It grows with an unfinished value, which the parser rescans on every read."""
    if unfinished > LONGEST_VALUE:
        raise Unreadable("import_long_value")
    return max(usual, unfinished // 4)


def bounded_lines(file: IO[str]) -> Iterator[str]:
    while line := file.readline(LONGEST_VALUE + 1):
        if len(line) > LONGEST_VALUE:
            raise Unreadable("import_long_value")
        yield line


@dataclass
class BoundedJson:
    """Feeds JSON to ijson, checking each chunk first, because ijson parses a whole chunk before it yields an event."""

    file: IO[str] | RepairedJson
    _depth: int = 0
    _in_string: bool = False
    _escape: bytes = b""  # A backslash that ended the last piece.
    _unfinished: int = 0  # Bytes since the last quote, or the last bracket outside a string.

    def read(self, size: int) -> bytes:
        piece = self.file.read(size and next_read(size, unfinished=self._unfinished)).encode()
        plain = (self._escape + piece).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._escape = b"\\" if plain.endswith(b"\\") else b""
        segments = plain.translate(None, _ALL_BUT_MARKS).split(b'"')
        brackets = b"".join(segments[self._in_string :: 2])
        depths = list(itertools.accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        if max(depths) > DEEPEST_NESTING:
            raise Unreadable("file_too_deep")
        self._depth, self._in_string = depths[-1], self._in_string ^ (len(segments) % 2 == 0)
        self._unfinished = 0 if brackets or len(segments) > 1 else self._unfinished + len(piece)
        return piece
