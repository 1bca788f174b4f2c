"""Decoding text files in the encodings that Russian and Western editors use."""

import re
from contextlib import suppress

import charset_normalizer

from apps.core.sandbox import Unreadable

# UTF-16 needs its byte order mark. Without one, almost any short file would pass for it.
ENCODINGS = ["utf_8", "utf_16", "cp1251", "cp1252", "koi8_r", "cp866"]

# charset-normalizer takes a lone Russian word for cp1252, though no Western word has four accented letters in a row.
_RUSSIAN_WORD = re.compile(rb"[\xc0-\xff]{4}")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f\ufffd]")


def encoding_of(content: bytes) -> str:
    """Raises Unreadable if the content is not text in any of the encodings."""
    # charset-normalizer takes valid UTF-8 with unusual characters, such as "a¿z" or emoji, for CP866.
    with suppress(UnicodeDecodeError):
        content.decode("utf_8")
        return "utf_8"
    # The default of five steps misses the Russian in a mostly English file. An encoding that the text names is
    # ignored, since saving a file again does not update it.
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, steps=1000, preemptive_behaviour=False).best()
    if best is None:
        raise Unreadable("file_binary")
    return "cp1251" if best.encoding == "cp1252" and _RUSSIAN_WORD.search(content) else best.encoding


def decode(content: bytes) -> str:
    """The text, with every line end as LF. Raises Unreadable."""
    text = content.decode(encoding_of(content)).lstrip("\ufeff").rstrip("\0\x1a")
    if is_binary(text):
        raise Unreadable("file_binary")
    return "\n".join(text.splitlines())


def is_binary(text: str) -> bool:
    return len(_NOT_TEXT.findall(text)) > len(text) // 100 + 1
