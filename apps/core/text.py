"""Cleaning and measuring text that comes from outside."""

import re
from typing import Any

DEEPEST_NESTING = 100

_SURROGATE = re.compile("[\ud800-\udfff]")
TELEGRAM_TOKEN = re.compile(r"(?<!\d)\d{5,16}(?::|%3A)[A-Za-z0-9_-]{30,}")


def fold_case(text: str) -> str:
    """Normalises text for comparison. Russian is often typed with «е» for «ё»."""
    return text.casefold().replace("ё", "е")


def clean_text(text: str) -> str:
    """Make text storable: Postgres refuses NUL, and half of a surrogate pair cannot be encoded."""
    text = text.replace("\x00", "").replace("\r\n", "\n")
    if _SURROGATE.search(text):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def clean_json(value: Any, depth: int = 0) -> Any:
    """Cleans every string in a JSON value. Raises RecursionError on deep nesting, before later code can overflow."""
    if isinstance(value, str):
        return clean_text(value)
    if depth >= DEEPEST_NESTING and isinstance(value, list | dict):
        raise RecursionError
    if isinstance(value, list):
        return [clean_json(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {clean_text(key): clean_json(item, depth + 1) for key, item in value.items()}
    return value


def one_line(text: str) -> str:
    return " ".join(text.split())


def estimate_tokens(text: str) -> int:
    """Counts bytes, not characters, because Cyrillic takes about twice the tokens of English per letter."""
    return len(text.encode()) // 4 + 1


def language_of(text: str) -> str:
    cyrillic = len(re.findall("[а-яё]", text, re.IGNORECASE))
    return "ru" if cyrillic * 2 > len(re.findall("[a-z]", text, re.IGNORECASE)) else "en"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def without_tokens(text: str) -> str:
    """Masks Telegram bot tokens, so that a pasted one is never stored."""
    return TELEGRAM_TOKEN.sub("[token]", text)
