"""Ready-made bots. Each is a file `starter_files/NAME.LANGUAGE.toml` of bot settings."""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Starter:
    slug: str
    description: str
    daily_fields: list[str]
    values: dict[str, Any]


@functools.cache
def starters() -> dict[str, Starter]:
    found = {}
    for path in sorted((Path(__file__).parent / "starter_files").glob("*.toml")):
        values = tomllib.loads(path.read_text(encoding="utf-8"))
        found[path.stem] = Starter(path.stem, values.pop("description"), values.pop("daily_fields"), values)
    return found
