"""Ready-made bots. Each is a file `starter_files/NAME.LANGUAGE.toml` of bot settings."""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Starter:
    slug: str
    icon: str
    order: int
    description: str
    first_words: str  # Something to try in the playground.
    daily_fields: list[str]
    schedules: list[dict[str, Any]]
    alerts: list[dict[str, str]]
    values: dict[str, Any]


@functools.cache
def starters() -> dict[str, Starter]:
    found = []
    for path in sorted((Path(__file__).parent / "starter_files").glob("*.toml")):
        values = tomllib.loads(path.read_text(encoding="utf-8"))
        about = {name: values.pop(name) for name in ("icon", "order", "description", "first_words", "daily_fields")}
        lists = {name: values.pop(name, []) for name in ("schedules", "alerts")}
        found.append(Starter(path.stem, **about, **lists, values=values))
    return {starter.slug: starter for starter in sorted(found, key=lambda starter: starter.order)}
