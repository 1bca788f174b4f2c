"""Telling a chat command from an ordinary message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from apps.chats.models import Message

NAMES = frozenset(
    {"start", "help", "memory", "forget", "new", "privacy", "remember", "rules", "reminders", "timezone", "human"}
)
DEAD_LINK = "dead-link"  # Stored in place of the code of a deep link that did not work.

_COMMAND = re.compile(r"/([a-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_EVERYTHING = frozenset({"all", "everything", "всё", "все"})


@dataclass(frozen=True)
class Command:
    name: str
    recipient: str  # The bot's username in "/help@some_bot".
    argument: str

    @property
    def is_known(self) -> bool:
        return self.name in NAMES

    @property
    def is_run_by_code(self) -> bool:
        """False for "/remember RULE": a model reads the rule, so it is handled as an ordinary message."""
        return self.is_known and not (self.name == "remember" and self.argument)

    @property
    def erases_all(self) -> bool:
        return self.name == "forget" and self.argument.casefold().strip(".! ") in _EVERYTHING


def parse_command(text: str) -> Command | None:
    if found := _COMMAND.fullmatch(text.strip()):
        return Command(found[1].lower(), (found[2] or "").lower(), found[3] or "")
    return None


def commands_in(messages: Iterable[Message]) -> list[Command]:
    return [command for m in messages if m.kind == Message.Kind.COMMAND and (command := parse_command(m.text))]
