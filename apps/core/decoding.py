import re

from charset_normalizer import from_bytes

from apps.core.sandbox import Unreadable

_EIGHT_BIT = ["cp1251", "cp1252", "koi8_r", "cp866"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def decode(content: bytes) -> str:
    """Text as editors save it, with plain line ends."""
    try:
        text = None if b"\0" in content.rstrip(b"\0") else content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None:
        wide = b"\0" in content or content.startswith((b"\xff\xfe", b"\xfe\xff"))
        # Tables and price lists look like noise to it, so it is asked only which encoding is the likeliest.
        best = from_bytes(content, cp_isolation=_WIDE if wide else _EIGHT_BIT, threshold=1).best()
        text = None if best is None else str(best)
    if text is None or len(_CONTROL.findall(text.rstrip("\0"))) > len(text) // 100:
        raise Unreadable("file_binary")
    return "\n".join(text.lstrip("\ufeff").rstrip("\0\x1a").splitlines())
