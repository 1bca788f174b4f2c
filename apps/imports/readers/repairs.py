"""Repairing what some versions of Telegram Desktop write into result.json, though JSON forbids it."""

import re
from dataclasses import dataclass
from typing import IO

LONGEST_REPAIRED_LINE = 1024
LONGEST_ESCAPE = len("\\u2028\ufffd\ufffd")

# Bytes that are not UTF-8: the last two of a line or paragraph separator, left after its escape, and a button's data.
STRAY_BYTES = re.compile(rb'\\u202[89]\x80[\xa8\xa9]|\n +"data": "(?:[^"\\\n]|\\x..|\\.){1,64}')

# A control character as in C, and the stray bytes after a separator. An escaped backslash is matched to pass over it.
_ESCAPE = re.compile(r"\\(?:\\|x(?P<control>[01][0-9A-Fa-f])|(?P<separator>u202[89])\ufffd\ufffd)")
# A custom emoji's path or notice without quotes, and a number that is not finite. No string holds a raw line end.
_BARE_VALUE = re.compile(r'(\n *"\w+": )(?:(?<="document_id": )(?:\(|\w+/)[^"\n]*|-?(?:nan|inf)[\w()]*)')


@dataclass
class RepairedJson:
    """A stream of JSON text. Valid JSON passes through it unchanged."""

    file: IO[str]
    _held: str = ""

    def read(self, size: int) -> str:
        while size and (piece := self.file.read(size)):
            text = self._held + piece
            end = _end_of_whole_parts(text)
            self._held = text[end:]
            if end:
                return _repaired(text[:end])
        rest, self._held = (self._held, "") if size else ("", self._held)
        return _repaired(rest)


def _end_of_whole_parts(text: str) -> int:
    """Where to cut, so that a short line or an escape that may go on in the next read waits for it."""
    if (line := text.rfind("\n", -LONGEST_REPAIRED_LINE)) >= 0:
        return line
    if (last := text.rfind("\\", -LONGEST_ESCAPE)) < 0:
        return len(text)
    backslashes_before = last - len(text[:last].rstrip("\\"))
    return len(text) if backslashes_before % 2 else last


def _repaired(text: str) -> str:
    return _BARE_VALUE.sub(r"\1null", _ESCAPE.sub(_valid_escape, text))


def _valid_escape(found: re.Match[str]) -> str:
    if found["control"]:
        return f"\\u00{found['control']}"
    return f"\\{found['separator']}" if found["separator"] else found[0]
