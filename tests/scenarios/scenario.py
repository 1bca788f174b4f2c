"""What a scenario's file may hold. The files, with their expectations, were written by a model."""

import tomllib
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NaiveDatetime, model_validator

FILES = Path(__file__).parent / "files"


class Strict(BaseModel):
    # A misspelt key would otherwise be a check that always passes.
    model_config = ConfigDict(extra="forbid", frozen=True)


class Check(Strict):
    label: str = ""
    day: date | None = None
    number: float | None = None
    between: tuple[float, float] | None = None
    has: list[str] = []  # Beginnings of words, of which one is enough.
    lacks: list[str] = []  # Beginnings of words, of which none may be there.

    @property
    def wants_a_value(self):
        return bool(self.number is not None or self.between or self.has)


class MemoryCheck(Check):
    """Of memory after the step. With no day, it takes the lasting value or the latest day's."""

    label: str
    about: str | None = None
    empty: bool = False  # Nobody has stated it: on that day, or with no day, ever.

    @model_validator(mode="after")
    def _expects_one_thing(self):
        if self.empty == bool(self.wants_a_value or self.lacks):
            raise ValueError("Give either `empty`, or some of `number`, `between`, `has` and `lacks`.")
        return self


class PromptCheck(Check):
    """Of the request for the step's reply. One line must hold all that is wanted, and no line what is lacked."""

    section: Literal["memory", "profile", "diary", "dialog"]

    @model_validator(mode="after")
    def _wants_a_fact(self):
        if not self.wants_a_value:
            raise ValueError("Give `number`, `between` or `has`, or an empty prompt would pass.")
        return self


class Step(Strict):
    at: NaiveDatetime  # In the scenario's time zone.
    user: str = ""
    by: str | None = None  # In a group: who writes.
    member: str = ""  # Said by a member who takes the chat over, and then hands it back.
    memory: list[MemoryCheck] = []
    prompt: list[PromptCheck] = []

    @model_validator(mode="after")
    def _has_one_speaker(self):
        if bool(self.user) == bool(self.member) or (self.member and self.prompt):
            raise ValueError("Give either `user` or `member`. Only a user's message has a prompt to check.")
        return self


class Scenario(Strict):
    name: str
    description: str
    language: Literal["en", "ru"]
    time_zone: str = "UTC"
    people: list[str] = []  # They make it a group.
    system_prompt: str
    memory_prompt: str
    steps: list[Step]


def names():
    return sorted(path.stem for path in FILES.glob("*.toml"))


def load(name):
    return parse(name, (FILES / f"{name}.toml").read_text(encoding="utf-8"))


def parse(name, text):
    return Scenario(name=name, **tomllib.loads(text))
