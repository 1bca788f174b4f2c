"""Which optional parameters a model takes. Learned from its refusals and kept for the life of the process."""

import json
import re
from dataclasses import dataclass, replace
from typing import Literal

from apps.llm.calls import Json

ROLE_ORDER = re.compile(r"alternat|first message|start with a user|role order|message order")
NO_TOOLS = re.compile(
    r"(not|n't|that) support[^.]{0,30}\b(tools?|function[ _]call)|--jinja|--enable-auto-tool-choice"
    r"|\b(tools?|tool[ _](use|calls?|calling)|function[ _]calling)\b[^.]{0,40}\b(not |un)(supported|enabled|available)"
    r"|(unrecognized|unknown|unsupported)[^.]{0,40}\btools\b"
)


@dataclass(frozen=True)
class Dialect:
    temperature: bool = True
    cap: Literal["max_completion_tokens", "max_tokens", None] = "max_completion_tokens"
    json_mode: Literal["json_schema", "json_object", None] = "json_schema"
    stream: bool = True
    stream_options: bool = True
    assistant_first: bool = True  # Whether the assistant may speak first, as it does when there is a summary.
    no_tools_until: float = 0  # Expires, because a gateway may refuse tools for one upstream and not for the next.
    reasons_with_tools: bool = True
    wants_reasoning_back: bool = False  # Whether every assistant message needs `reasoning_content`, even if empty.

    def body(
        self,
        *,
        messages: list[Json],
        temperature: float | None,
        cap: int,
        schema: Json | None,
        stream: bool,
        tools: list[Json],
    ) -> Json:
        if not self.assistant_first and _opens_with_assistant(messages):
            system, opening, *dialog = messages
            messages = [system | {"content": f"{system['content']}\n\n{opening['content']}"}, *dialog]
        if tools and self.wants_reasoning_back:
            messages = [{"reasoning_content": ""} | one if one["role"] == "assistant" else one for one in messages]
        body: Json = {"messages": messages}
        if tools:
            body |= {"tools": tools} | ({} if self.reasons_with_tools else {"reasoning_effort": "none"})
        if temperature is not None and self.temperature:
            body["temperature"] = temperature
        if self.cap:
            body[self.cap] = cap
        if stream and self.stream:
            body["stream"] = True
            if self.stream_options:
                body["stream_options"] = {"include_usage": True}
        if schema and self.json_mode == "json_schema":
            described = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        elif schema:
            first, *rest = messages
            demand = f"\n\nAnswer with one JSON object that fits this schema:\n{json.dumps(schema, ensure_ascii=False)}"
            body["messages"] = [first | {"content": first["content"] + demand}, *rest]
            if self.json_mode:
                body["response_format"] = {"type": "json_object"}
        return body

    def after_refusal(self, body: Json, complaint: str) -> "Dialect | None":
        """The dialect without the parameter that the provider's error names, or None if nothing is left to drop."""
        if "tools" in body and self.reasons_with_tools and "reasoning_effort" in complaint:
            return replace(self, reasons_with_tools=False)
        if "tools" in body and not self.wants_reasoning_back and "reasoning_content" in complaint:
            return replace(self, wants_reasoning_back=True)
        if "temperature" in body and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.cap and ("max_tokens" in complaint or "max_completion_tokens" in complaint):
            return replace(self, cap="max_tokens" if self.cap == "max_completion_tokens" else None)
        if "stream_options" in body and ("stream_options" in complaint or "include_usage" in complaint):
            return replace(self, stream_options=False)
        if "stream" in body and "stream" in complaint.replace("upstream", ""):
            return replace(self, stream=False)
        if _opens_with_assistant(body["messages"]) and ROLE_ORDER.search(complaint):
            return replace(self, assistant_first=False)
        # Refusals of a response format are worded in too many ways to recognise, so the simpler one is just tried.
        if "response_format" in body:
            return replace(self, json_mode="json_object" if self.json_mode == "json_schema" else None)
        return None


def _opens_with_assistant(messages: list[Json]) -> bool:
    return len(messages) > 1 and messages[1]["role"] == "assistant" and "tool_calls" not in messages[1]


# Keyed by workspace and route, because what a provider refuses can depend on a bot's settings and on the API key.
learned: dict[object, Dialect] = {}
