"""A model's message that calls tools: assembling it from a stream, and sending it back in later requests."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from apps.core.text import clean_text

Json = dict[str, Any]

# The key under which a stored message records the model that wrote it. It is never sent to a provider.
AUTHOR = "_model"
# The key for whatever else the caller stores with a message. It is not sent either.
NOTES = "_notes"

_STREAMED_FIELDS = frozenset(
    {"arguments", "reasoning", "reasoning_content", "reasoning_text", "summary", "text", "thinking"}
)
_ONLY_IN_ANSWERS = frozenset({"content", "tool_calls", "refusal", "annotations", "index"})


@dataclass(frozen=True)
class ToolCallMessage:
    """`message` keeps every field that the provider sent, because some providers need theirs back to continue."""

    message: Json

    @property
    def calls(self) -> list[tuple[str, str]]:
        """Each call's tool name, and its arguments as JSON text, which may be invalid."""
        functions = [call["function"] for call in self.message["tool_calls"]]
        return [(clean_text(function["name"]), clean_text(function["arguments"])) for function in functions]

    @property
    def stored(self) -> str:
        """The message as JSON text, because jsonb reorders keys and refuses NUL."""
        text = json.dumps(self.message, ensure_ascii=False)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @classmethod
    def of(cls, deltas: Iterable[Json], text: str, model: str) -> "ToolCallMessage | None":
        """Assembles the message from a stream's deltas, or from one whole message. None if it calls no tool."""
        extras: Json = {}
        calls: list[Json] = []
        for delta in deltas:
            _merge(extras, {name: value for name, value in delta.items() if name not in _ONLY_IN_ANSWERS})
            for piece in delta.get("tool_calls") or ():
                _merge(_call_of(piece, calls), piece)
        whole = [_completed(call) for call in calls]
        message = extras | {"role": "assistant", "content": text or None, "tool_calls": whole, AUTHOR: model}
        return cls(message) if calls else None

    def saying(self, text: str) -> "ToolCallMessage":
        return ToolCallMessage(self.message | {"content": text or None})

    def noting(self, notes: Json) -> "ToolCallMessage":
        return ToolCallMessage(self.message | {NOTES: notes})

    def also_calling(self, calls: Iterable[tuple[str, Json]]) -> "ToolCallMessage":
        """Adds each of these calls, by name and arguments, unless the message calls that tool already."""
        named = {name for name, _ in self.calls}
        more = [
            _completed({"function": {"name": name, "arguments": given}}) for name, given in calls if name not in named
        ]
        return ToolCallMessage(self.message | {"tool_calls": [*self.message["tool_calls"], *more]})

    def with_results(self, results: Iterable[str]) -> list[Json]:
        pairs = zip(self.message["tool_calls"], results, strict=True)
        return [self.message, *({"role": "tool", "tool_call_id": call["id"], "content": said} for call, said in pairs)]


NO_CALLS = ToolCallMessage({"role": "assistant", "content": None, "tool_calls": [], AUTHOR: ""})


def as_sent_to(model: str, message: Json) -> Json:
    """Prepares a stored message for `model`: drops another model's extra fields, and replaces invalid arguments."""
    if AUTHOR not in message:
        return message
    own, calls = message[AUTHOR] == model, []
    for call in message["tool_calls"]:
        function = call["function"] | {"name": call["function"]["name"] or "unnamed"}
        function |= {} if _is_an_object(function["arguments"]) else {"arguments": "{}"}
        calls.append((call if own else {"id": call["id"], "type": "function"}) | {"function": function})
    kept = message.keys() - {AUTHOR, NOTES} if own else {"role", "content"}
    return {name: value for name, value in message.items() if name in kept} | {"tool_calls": calls}


def _call_of(piece: Json, calls: list[Json]) -> Json:
    """Finds or starts the call that a delta belongs to. Ids count too, as some providers' indexes are 0 or absent."""
    for call in reversed(calls):
        if call.get("index") == piece.get("index"):
            another = piece["id"] != call["id"] if piece.get("id") and call.get("id") else _starts_new_call(piece, call)
            if not another:
                return call
    calls.append({})
    return calls[-1]


def _starts_new_call(piece: Json, call: Json) -> bool:
    begun = call.get("function") or {}
    return bool((piece.get("function") or {}).get("name")) and _is_an_object(begun.get("arguments"))


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        old = whole.get(name)
        if isinstance(value, str) and isinstance(old, str) and name in _STREAMED_FIELDS:
            whole[name] += value
        elif isinstance(value, dict) and isinstance(old, dict):
            _merge(old, value)
        elif isinstance(value, list) and isinstance(old, list):
            for item in value:
                _extend(old, item)
        elif value or (value is not None and old is None):
            whole[name] = value


def _extend(items: list[Any], item: Any) -> None:
    """Appends the item, or merges it into the last reasoning block, whose signature covers all of its pieces."""
    last = items[-1] if items else None
    blocks = isinstance(last, dict) and isinstance(item, dict) and _STREAMED_FIELDS & last.keys()
    if last and blocks and all(last.get(name) == item.get(name) for name in ("type", "index")):
        _merge(last, item)
    else:
        items.append(item)


def _completed(call: Json) -> Json:
    function = given if isinstance(given := call.get("function"), dict) else {}
    arguments = function.get("arguments") or "{}"
    function["name"] = str(function.get("name") or "")
    function["arguments"] = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    call.pop("index", None)
    return call | {"id": str(call.get("id") or secrets.token_hex(5)[:9]), "type": "function", "function": function}


def _is_an_object(text: Any) -> bool:
    try:
        return isinstance(text, dict) or isinstance(json.loads(text), dict)
    except (ValueError, TypeError, RecursionError):
        return False
