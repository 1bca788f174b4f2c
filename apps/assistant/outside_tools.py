"""Tools that call a server of the bot's owner. A higher app supplies them through `tool_sources`."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from django.utils.module_loading import import_string

from apps.assistant.apps import tool_sources
from apps.chats.models import Chat, Message
from apps.llm.calls import Json

# Keys of a call's trace.
WROTE = "wrote"  # The owner's server has accepted a change.
UNCERTAIN = "uncertain"  # A change may have been made, so it must not be tried again.
PERSONAL = "personal"  # The result is for whoever caused the call, and not for others in the chat.
UNCONFIRMED = "unconfirmed"  # The call waits for the user's button, and this says what they are asked.


@dataclass(frozen=True)
class Result:
    text: str
    trace: Json = field(default_factory=dict)
    failed: bool = False


class OutsideTool(Protocol):
    """`source` is the message that is being answered, whose sender causes the call."""

    name: str
    writes: bool
    confirm: bool

    def definition(self, source: Message) -> Json | None:
        """What the model is given, or None if this sender may not use the tool."""

    def checked(self, given: Json, source: Message) -> Json:
        """The arguments to call it with. Raises Refusal."""

    def in_words(self, arguments: Json) -> str:
        """The call as plain text, for the user who has to confirm it."""

    def call(self, arguments: Json, source: Message, key: str) -> Result: ...


def outside_tools_of(chat: Chat) -> list[OutsideTool]:
    sources: list[Any] = [import_string(path) for path in tool_sources]
    return [tool for source in sources for tool in source(chat)]
