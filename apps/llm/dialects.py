"""Which optional parameters a model takes. Learned from its refusals and kept for the life of the process."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from apps.llm import layout
from apps.llm.calls import Json

ROLE_ORDER = re.compile(r"alternat|first message|start with a user|role order|message order")
LATE_SYSTEM = re.compile(r"\bsystem['\"`]? (message|role|prompt)|role\W{1,4}system|(one|multiple|single) system")
NO_TOOLS = re.compile(
    r"(not|n't|that) support[^.]{0,30}\b(tools?|function[ _]call)|--jinja|--enable-auto-tool-choice"
    r"|\b(tools?|tool[ _](use|calls?|calling)|function[ _]calling)\b[^.]{0,40}\b(not |un)(supported|enabled|available)"
    r"|(unrecognized|unknown|unsupported)[^.]{0,40}\btools\b"
)
# The provider does take schemas, and objects only to what this one holds.
BAD_SCHEMA = re.compile(r"invalid[_ ](json[_ ])?schema|schema is too|too many states")
_TOOLS_AND_EFFORT = re.compile(r"(tool|function).*reasoning_effort|reasoning_effort.*(tool|function)", re.DOTALL)
_STORE = re.compile(r"(unknown|unrecognized|unsupported) (name|field|parameter|request argument supplied)\W+store\b")
_FORMAT = re.compile(r"response_format|json|schema")
_BREAKPOINTS: dict[str | None, Json] = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}


@dataclass(frozen=True)
class Dialect:
    temperature: bool = True
    # The names of the token cap that are left to try. Many servers ignore the newer name, but none the older.
    caps: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    json_mode: Literal["json_schema", "json_object", None] = "json_schema"
    stream: bool = True
    stream_options: bool = True
    assistant_first: bool = True  # Whether the assistant may speak first, as it does when there is a summary.
    late_system: layout.LateSystem | None = None  # None where only the model's chat template can tell.
    no_tools_until: float = 0  # Expires, because a gateway may refuse tools for one upstream and not for the next.
    effort: bool = True
    thinking_switch: bool = False  # Whether reasoning is turned off with `thinking` rather than with an effort.
    effort_with_tools: Literal["usual", "none", "unsaid"] = "usual"
    wants_reasoning_back: bool = False  # Whether every assistant message needs `reasoning_content`, even if empty.
    store: bool = False  # Whether it may keep a request unless it is told not to.
    cache_key: bool = False
    breakpoints: Literal["openai", "anthropic", None] = None

    def body(
        self,
        *,
        messages: list[Json],
        cap: int,
        temperature: float | None = None,
        schema: Json | None = None,
        stream: bool = False,
        tools: Sequence[Json] = (),
        effort: str = "",
        cache_key: str = "",
    ) -> Json:
        body: Json = {"messages": self._arranged(messages, schema, tools)}
        if tools:
            body["tools"] = tools
        body |= self._reasoning(effort, with_tools=bool(tools))
        if temperature is not None and self.temperature:
            body["temperature"] = temperature
        if self.caps:
            body[self.caps[0]] = cap
        if stream and self.stream:
            body["stream"] = True
            if self.stream_options:
                body["stream_options"] = {"include_usage": True}
        if schema and self.json_mode == "json_schema":
            described = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        elif schema and self.json_mode:
            body["response_format"] = {"type": "json_object"}
        if self.store:
            body["store"] = False
        if cache_key and self.cache_key:
            body["prompt_cache_key"] = cache_key
        if self.breakpoints == "openai":  # Otherwise it writes each whole prompt to its cache, and charges more for it.
            body["prompt_cache_options"] = {"mode": "explicit"}
        return body

    def after_refusal(self, body: Json, complaint: str) -> "Dialect | None":
        """The dialect without the parameter that the provider's error names, or None if nothing is left to drop."""
        has_effort = "reasoning_effort" in body or "thinking" in body
        if "tools" in body and self.effort_with_tools == "usual" and _TOOLS_AND_EFFORT.search(complaint):
            return replace(self, effort_with_tools="none")
        if "tools" in body and not self.wants_reasoning_back and "reasoning_content" in complaint:
            return replace(self, wants_reasoning_back=True)
        if "temperature" in body and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.caps and ("max_tokens" in complaint or "max_completion_tokens" in complaint):
            return replace(self, caps=self.caps[1:])
        if has_effort and ("reasoning" in complaint or "thinking" in complaint):
            was_for_tools = "tools" in body and self.effort_with_tools == "none"
            return replace(self, effort_with_tools="unsaid") if was_for_tools else replace(self, effort=False)
        if self.store and _STORE.search(complaint):
            return replace(self, store=False)
        if "prompt_cache_key" in body and "prompt_cache_key" in complaint:
            return replace(self, cache_key=False)
        if self.breakpoints and re.search(r"cache|breakpoint", complaint):
            return replace(self, breakpoints=None)
        if "stream_options" in body and ("stream_options" in complaint or "include_usage" in complaint):
            return replace(self, stream_options=False)
        if "stream" in body and "stream" in complaint.replace("upstream", ""):
            return replace(self, stream=False)
        if layout.opens_with_assistant(body["messages"]) and ROLE_ORDER.search(complaint):
            return replace(self, assistant_first=False)
        if layout.has_late_system(body["messages"]) and (ROLE_ORDER.search(complaint) or LATE_SYSTEM.search(complaint)):
            return replace(self, late_system="in_user")
        if "response_format" not in body:
            return None
        # These refusals are worded in too many ways to recognise, so the simpler request is just tried.
        if has_effort and not _FORMAT.search(complaint):
            return replace(self, effort=False)
        return replace(self, json_mode="json_object" if self.json_mode == "json_schema" else None)

    def _arranged(self, messages: list[Json], schema: Json | None, tools: Sequence[Json]) -> list[Json]:
        if not self.assistant_first and layout.opens_with_assistant(messages):
            system, opening, *dialog = messages
            messages = layout.append_to_first([system, *dialog], opening["content"])
        messages = layout.place_late_system(messages, self.late_system or "in_first")
        if tools and self.wants_reasoning_back:
            messages = [{"reasoning_content": ""} | one if one["role"] == "assistant" else one for one in messages]
        if schema and self.json_mode != "json_schema":
            demand = f"Answer with one JSON object that fits this schema:\n{json.dumps(schema, ensure_ascii=False)}"
            messages = layout.append_to_first(messages, demand)
        return layout.mark_breakpoints(messages, _BREAKPOINTS.get(self.breakpoints))

    def _reasoning(self, wanted: str, *, with_tools: bool) -> Json:
        effort = wanted if self.effort else ""
        if with_tools:
            effort = {"usual": effort, "none": "none", "unsaid": ""}[self.effort_with_tools]
        if not effort:
            return {}
        if effort == "none" and self.thinking_switch:
            return {"thinking": {"type": "disabled"}}
        return {"reasoning_effort": effort}


# Keyed by workspace and route, because what a provider refuses can depend on a bot's settings and on the API key.
learned: dict[object, Dialect] = {}
