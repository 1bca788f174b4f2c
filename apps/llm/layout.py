"""Arranging a prompt's messages in the form that a provider takes, and marking what it may cache."""

from typing import Literal

from apps.core.markers import system_block
from apps.llm.calls import Json

# Under this key, True says that later prompts will begin with all up to the end of this message, and a text that they
# will up to the end of that text, with which the message begins. The key is never sent.
STABLE = "_stable"
MOST_BREAKPOINTS = 4

# Where a system message that is not the first goes: it stays, opens the next user message, or joins the first.
LateSystem = Literal["in_place", "in_user", "in_first"]


def has_late_system(messages: list[Json]) -> bool:
    return any(message["role"] == "system" for message in messages[1:])


def place_late_system(messages: list[Json], where: LateSystem) -> list[Json]:
    if where == "in_place" or not has_late_system(messages):
        return messages
    index = max(index for index, message in enumerate(messages) if message["role"] == "system")
    before, text, after = messages[:index], messages[index]["content"], messages[index + 1 :]
    if where == "in_first":
        return [*append_to_first(before, text), *after]
    user, *rest = after
    if isinstance(said := user["content"], str):
        return [*before, user | {"content": f"{system_block(text)}\n\n{said}"}, *rest]
    return [*before, user | {"content": [{"type": "text", "text": f"{system_block(text)}\n\n"}, *said]}, *rest]


def append_to_first(messages: list[Json], text: str) -> list[Json]:
    first, *rest = messages
    return [first | {"content": f"{first['content']}\n\n{text}"}, *rest]


def opens_with_assistant(messages: list[Json]) -> bool:
    return len(messages) > 1 and messages[1]["role"] == "assistant" and "tool_calls" not in messages[1]


def mark_breakpoints(messages: list[Json], mark: Json | None) -> list[Json]:
    """Adds `mark` to the first stable message, which all of a bot's chats share, and to the last few.

    A provider looks for a cached prefix only at a breakpoint, so the previous turn's must be marked again. OpenAI
    ignores a breakpoint in an assistant's message.
    """
    stable = [index for index, one in enumerate(messages) if one.get(STABLE) and one["role"] != "assistant"]
    sent = [{name: value for name, value in message.items() if name != STABLE} for message in messages]
    if mark:
        for index in {*stable[:1], *stable[1 - MOST_BREAKPOINTS :]}:
            text, start = sent[index]["content"], messages[index][STABLE]
            end = len(text if start is True else start)
            rest = [{"type": "text", "text": text[end:]}] if text[end:] else []
            sent[index]["content"] = [{"type": "text", "text": text[:end]} | mark, *rest]
    return sent
