"""Escapes users' text for Obsidian's Markdown and for file names."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from apps.core.text import one_line

LONGEST_NAME = 120  # In bytes, which is what file systems count.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*#^\[\]]')  # Not allowed on Windows or inside a wikilink.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$^]|(?<==)=|(?<=%)%|^[-+]|(?<=^\d)[.)](?= )")


def plain(text: str) -> str:
    return one_line(_UNSAFE.sub(" ", text))


def for_a_file_name(text: str) -> str:
    return plain(text).encode()[:LONGEST_NAME].decode(errors="ignore")


def literal(text: str) -> str:
    """The text on one line with its Markdown escaped, so that it shows as written and embeds nothing."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def wikilink(name: str, title: str) -> str:
    return f"[[{name}|{plain(title) or name}]]"


def front_matter(values: Mapping[str, Any]) -> str:
    lines = (f"{name}: {_as_yaml(value)}" for name, value in values.items())
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", "", "\n".join(["---", *lines, "---"]))


def _as_yaml(value: Any) -> str:
    """A value as YAML. Anything but a datetime is written as JSON, which is valid YAML."""
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else json.dumps(value, ensure_ascii=False)
