"""Which column of a table is which, as its layout or its owner says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from apps.core.sandbox import Unreadable
from apps.imports.readers.left_out import Cause

Json = dict[str, Any]

# The fields of a mapping that name a column. One column can be only one of the first group.
EXCLUSIVE_COLUMNS = ("chat", "speaker", "text", "answer", "time", "clock", "order")
COLUMNS = (*EXCLUSIVE_COLUMNS, "person", "name", "metadata")
KNOWLEDGE_COLUMNS = ("text", "order", "name", "metadata")


class Role(StrEnum):
    PERSON = "person"
    BOT = "bot"
    SKIP = "skip"


@dataclass
class Mapping:
    kind: str = "sessions"
    chat: str = ""
    speaker: str = ""
    text: str = ""
    answer: str = ""  # The bot's text, where one row holds a question and its answer.
    time: str = ""
    clock: str = ""  # The time of day, where `time` has only the date.
    order: str = ""
    person: str = ""
    name: str = ""
    metadata: str = ""
    single_chat: str = ""  # The id of the chat, for a table that has no column for it.
    roles: dict[str, str] = field(default_factory=dict)  # By the speaker's value in lower case.
    other_speakers: str = ""
    several_people: str = ""  # What two people in one chat are: "same" or "group". If empty, they stop the import.
    dates: str = ""  # "day_first" or "month_first". If empty, the rows have to show it.
    header_is_data: bool = False

    @property
    def columns(self) -> dict[str, str]:
        """The name of each used column, by its meaning."""
        return {what: name for what in COLUMNS if (name := getattr(self, what))}


@dataclass
class Table:
    """`rows` takes whether the header is data, and yields each row's number with its cells, or with why it has none."""

    columns: list[str]
    rows: Callable[[bool], Iterator[tuple[int, Json | Cause]]]
    has_names: bool = True
    has_header_row: bool = False


class Unmapped(Unreadable):
    """The table cannot be imported as it is mapped, but its owner can correct that."""
