"""A file of any size as text, in whichever encoding it was saved."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from apps.core.decoding import encoding_of
from apps.imports.readers.bounds import BoundedJson
from apps.imports.readers.repairs import LONGEST_REPAIRED_LINE, STRAY_BYTES, RepairedJson

SAMPLE = 256 * 1024

# An even number of bytes that ends in two ASCII ones cuts no letter of UTF-8 or UTF-16 in half.
_WHOLE_LETTERS = re.compile(rb"(?:..)*[\0-\x7f]{2}", re.DOTALL)


@dataclass
class Text:
    """An upload, or a file inside one. It can be read more than once."""

    name: str
    size: int
    open_bytes: Callable[[], IO[bytes]]
    _reading: IO[bytes] | None = None

    @property
    def position(self) -> int:
        return self._reading.tell() if self._reading and not self._reading.closed else 0

    @property
    def head(self) -> str:
        with self.open() as file:
            return file.read(SAMPLE)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Open the file as text, with universal newlines and without a byte order mark."""
        encoding, outer = self._encoding, self._reading
        with self.open_bytes() as self._reading, io.TextIOWrapper(self._reading, encoding, "replace") as file:
            yield file
        self._reading = outer

    @contextmanager
    def open_as_json(self) -> Iterator[BoundedJson]:
        with self.open() as file:
            yield BoundedJson(RepairedJson(file))

    @cached_property
    def _encoding(self) -> str:
        """Detect the encoding from the first non-ASCII sample, which may be far into the file."""
        with self.open_bytes() as file:
            before = b""
            while (sample := file.read(SAMPLE)) and sample.isascii() and b"\0" not in sample:
                before = sample[-LONGEST_REPAIRED_LINE:]
            sample = before + sample + file.read(SAMPLE)
            if file.read(1) and (whole := _WHOLE_LETTERS.match(sample)):
                sample = whole[0]
        encoding = encoding_of(STRAY_BYTES.sub(b"", sample))
        return "utf_8_sig" if encoding == "utf_8" else encoding
