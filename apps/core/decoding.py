"""Text files as Russian and English editors save them. A general detector takes Russian capitals for KOI8-R."""

import codecs
import re

from apps.core.sandbox import Unreadable

_SIGNS = {
    "cp1251": re.compile(rb"[\xc0-\xff]{2}"),  # Two letters in a row.
    "cp866": re.compile(rb"[\xa1-\xaa\xac-\xaf][\xa0-\xaf\xe0-\xef]"),
    "cp1252": re.compile(rb"[A-Za-z][\xc0-\xff]|[\xc0-\xff][A-Za-z]"),  # An accent among plain letters.
}
_CAPITALISED = re.compile(rb"(?<![\xc0-\xff])[\xc0-\xdf][\xe0-\xff]{3}")
_SWAPPED = re.compile(rb"(?<![\xc0-\xff])[\xe0-\xff][\xc0-\xdf]{3}")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f\ufffd]")


def decode(content: bytes) -> str:
    """With plain line ends."""
    text = content.decode(encoding_of(content), "replace").lstrip("\ufeff").rstrip("\0\x1a")
    if is_binary(text):
        raise Unreadable("file_binary")
    return "\n".join(text.splitlines())


def is_binary(text: str) -> bool:
    return len(_NOT_TEXT.findall(text)) > len(text) // 100 + 1


def encoding_of(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high_bytes in (("utf-16-le", content[1::2]), ("utf-16-be", content[::2])):
        if high_bytes.count(0) + high_bytes.count(4) > len(high_bytes) / 2:  # Those of Latin and Cyrillic letters.
            return encoding
    text = content.decode("utf-8", "replace")
    broken, wide = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if broken * 10 <= wide:  # A file that was cut in the middle of a letter is still UTF-8.
        return "utf-8"
    count = {encoding: len(sign.findall(content)) for encoding, sign in _SIGNS.items()}
    encoding = max(count, key=count.__getitem__)
    # KOI8-R has its capitals where Windows has its small letters.
    return (
        "koi8-r" if encoding == "cp1251" and _SWAPPED.search(content) and not _CAPITALISED.search(content) else encoding
    )
