"""Reading a request of either of OpenAI's two APIs.

Fields that only tune a model, such as `temperature` and `max_tokens`, give way to the bot's settings. One that the
caller's program would count on, such as its tools, is refused.
"""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

from rest_framework import serializers

from apps.api.base import Plain
from apps.api.talking import LONGEST_ID
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.core.errors import Refusal

_NO_TOOLS = (
    "A bot calls only its own tools, so it would never call these. Detach them in n8n, or switch off the model's "
    "Builtin Tools in Open WebUI. You can give a bot actions and MCP servers on its Connections page."
)
_ONLY_TEXT = "A bot answers in plain text. If you need a format, ask for it in the bot's prompt or a system message."
# For each field: the values that ask for nothing, besides null and empty ones, and why any other is refused.
_UNSUPPORTED: dict[str, tuple[tuple[Any, ...], str]] = {
    "tools": ((), _NO_TOOLS),
    "functions": ((), _NO_TOOLS),
    "tool_choice": (("auto", "none"), _NO_TOOLS),
    "n": ((1,), "A bot gives one answer to a message."),
    "response_format": (({"type": "text"},), _ONLY_TEXT),
    "text.format": (({"type": "text"},), _ONLY_TEXT),
    "modalities": ((["text"],), _ONLY_TEXT),
    "audio": ((), _ONLY_TEXT),
    "stop": ((), "A bot's answer is stored whole, so it cannot be stopped at a sequence."),
    "logprobs": ((), "A bot gives no probabilities."),
    "web_search_options": ((), "Switch on web search on the bot's Tools page instead."),
    "prompt": ((), "Stored prompts are OpenAI's own. The bot has its prompt in Remembot."),
    "background": ((), "A response cannot be fetched later. Wait for it, or stream it."),
}
_NEED_A_USER = ("previous_response_id", "conversation")


class Said(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Question:
    model: str
    user: str
    instructions: str
    history: list[Said]
    new: list[str]  # The user's messages since the assistant's last.
    stream: bool
    stream_usage: bool
    metadata: dict[str, Any]


class StreamOptionsSerializer(Plain):
    include_usage = serializers.BooleanField(default=False, allow_null=True)


class RequestSerializer(Plain):
    model = serializers.CharField(max_length=LONGEST_ID)
    user = serializers.CharField(max_length=LONGEST_ID, default="", allow_blank=True, allow_null=True)
    # OpenAI's newer name for `user`, and the only one that n8n can send.
    safety_identifier = serializers.CharField(max_length=LONGEST_ID, default="", allow_blank=True, allow_null=True)
    instructions = serializers.CharField(default="", allow_blank=True, allow_null=True)
    stream = serializers.BooleanField(default=False, allow_null=True)
    stream_options = StreamOptionsSerializer(default=None, allow_null=True)
    metadata = serializers.DictField(default=None, allow_null=True)


def read_question(body: Any, field: str) -> Question:
    """`field` names the list of messages."""
    (given := RequestSerializer(data=body)).is_valid(raise_exception=True)
    values = given.validated_data
    user = values["user"] or values["safety_identifier"] or ""
    _refuse_unsupported(body, has_user=bool(user))
    messages = _messages_in(body.get(field), field)
    system = [values["instructions"], *(one.text for one in messages if one.role == "system")]
    dialog = [one for one in messages if one.role != "system"]
    new = [one.text for one in itertools.takewhile(lambda one: one.role == "user", reversed(dialog))][::-1]
    instructions = "\n\n".join(filter(None, system))
    if not (new and new[-1]):
        raise Refusal("The last message must be the user's, and have text.", field=field)
    if any(len(text) > LONGEST_MESSAGE for text in (instructions, *new)):
        detail = f"A new message, and the system messages together, may each have {LONGEST_MESSAGE} characters."
        raise Refusal(detail, field=field, code="context_length_exceeded")
    return Question(
        model=values["model"],
        user=user,
        instructions=instructions,
        history=[one for one in dialog[: -len(new)] if one.text],
        new=list(filter(None, new)),
        stream=bool(values["stream"]),
        stream_usage=bool((values["stream_options"] or {}).get("include_usage")),
        metadata=values["metadata"] or {},
    )


def _refuse_unsupported(body: dict[str, Any], *, has_user: bool) -> None:
    given = body | {"text.format": body["text"].get("format") if isinstance(body.get("text"), dict) else None}
    if given.get("tool_choice") == "none":
        given["tools"] = None
    for name, (harmless, reason) in _UNSUPPORTED.items():
        if given.get(name) and given[name] not in harmless:
            raise Refusal(f"`{name}` is not supported. {reason}", field=name, code="unsupported_parameter")
    for name in _NEED_A_USER:
        if given.get(name) and not has_user:
            detail = f"`{name}` does not name a conversation here. Send `user` or `safety_identifier` for that."
            raise Refusal(detail, field=name, code="unsupported_parameter")


def _messages_in(given: Any, field: str) -> list[Said]:
    if field == "input" and isinstance(given, str):
        return [Said("user", given.strip())]
    if not isinstance(given, list):
        raise Refusal(f"`{field}` must be a list of messages.", field=field)
    return [_message(one, f"{field}[{number}]") for number, one in enumerate(given)]


def _message(given: Any, field: str) -> Said:
    role = given.get("role") if isinstance(given, dict) else None
    if role not in ("user", "assistant", "system", "developer") or given.get("tool_calls"):
        raise Refusal(
            "Only messages of the user, the assistant and the system are taken, and no tool calls.", field=field
        )
    content = given.get("content") or ""
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = [_text_of(part, f"{field}.content") for part in parts]
    return Said("system" if role == "developer" else role, "\n".join(texts).strip())


def _text_of(part: Any, field: str) -> str:
    is_text = isinstance(part, dict) and part.get("type") in ("text", "input_text", "output_text")
    if not (is_text and isinstance(text := part.get("text"), str)):
        raise Refusal("Only text is taken here: no images, audio or files.", field=field, code="unsupported_content")
    return text
