"""People's words in Obsidian's Markdown and in file names."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from apps.core.text import one_line

LONGEST_NAME = 120  # Bytes: file systems count those.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*#^\[\]]')  # For Windows, or inside a wikilink.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$^]|(?<==)=|(?<=%)%|^[-+]|(?<=^\d)[.)](?= )")


def plain(text: str) -> str:
    return one_line(_UNSAFE.sub(" ", text))


def for_a_file_name(text: str) -> str:
    return plain(text).encode()[:LONGEST_NAME].decode(errors="ignore")


def literal(text: str) -> str:
    """One line that shows as it is written, and embeds nothing."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def wikilink(name: str, title: str) -> str:
    return f"[[{name}|{plain(title) or name}]]"


def front_matter(values: Mapping[str, Any]) -> str:
    lines = (f"{name}: {_as_yaml(value)}" for name, value in values.items())
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", "", "\n".join(["---", *lines, "---"]))


def _as_yaml(value: Any) -> str:
    """JSON is YAML too."""
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else json.dumps(value, ensure_ascii=False)
