"""Decoding text files in the encodings that Russian and Western editors use."""

import re
import string
from contextlib import suppress

import charset_normalizer

from apps.core.sandbox import Unreadable

# UTF-16 needs its byte order mark. Without one, almost any short file would pass for it.
ENCODINGS = ["utf_8", "utf_16", "cp1251", "cp1252", "koi8_r", "cp866"]
CHUNK = 256  # In a longer one, a column of € is enough of CP866's «А» to pass for Russian.
MOST_CHUNKS = 1000

_SEPARATORS = f"{string.punctuation}\t\r\n".encode()  # The rows of a CSV have enough of them to pass for noise.
_AS_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_MUCH_ASCII = re.compile(rb"[\0-\x7f]{66,}")
_OTHER_BREAK = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f\ufffd]")


def encoding_of(content: bytes, declared: str = "") -> str:
    """Raises Unreadable if the content is not text in the declared encoding, or else in any of the usual ones."""
    # charset-normalizer takes valid UTF-8 with many signs, such as a column of prices in €, for Windows-1252.
    with suppress(UnicodeDecodeError):
        content.decode("utf_8")
        return "utf_8"
    sample = _sample(content)
    best = charset_normalizer.from_bytes(
        sample,
        cp_isolation=[declared] if declared else ENCODINGS,
        steps=min(MOST_CHUNKS, (len(sample) - 1) // CHUNK),
        chunk_size=CHUNK,
        threshold=10 if declared else 0.3,  # The default refuses a list that is dense with £ or €.
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise Unreadable("file_binary")
    return best.encoding


def decode(content: bytes, declared: str = "", *, other_breaks: str = "\n") -> str:
    """The text, with every line end as LF, and `other_breaks` for the likes of a form feed. Raises Unreadable."""
    text = content.decode(encoding_of(content, declared)).lstrip("\ufeff").rstrip("\0\x1a")
    if is_binary(text):
        raise Unreadable("file_binary")
    return "\n".join(_OTHER_BREAK.sub(other_breaks, text).splitlines())


def is_binary(text: str) -> bool:
    return len(_NOT_TEXT.findall(text)) > len(text) // 100 + 1


def _sample(content: bytes) -> bytes:
    """Without long runs of ASCII, which drown a Russian word, and repeated if it is too short to be weighed."""
    # An even number of bytes is cut out, which keeps UTF-16 whole.
    sample = _MUCH_ASCII.sub(lambda run: run[0][:32] + run[0][-32 - len(run[0]) % 2 :], content) + b" " * 8
    return sample.translate(_AS_SPACES) * (1 + CHUNK // len(sample))
