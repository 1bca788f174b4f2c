"""OpenAI's prompt cache, as it is documented from GPT-5.6 on. A token is four bytes."""

import itertools
import json
import time

SHORTEST, LASTS_SECONDS, MOST_WRITES = 1024, 30 * 60, 4


class PromptCache:
    def __init__(self, clock=time.monotonic):
        self._clock, self._used_at = clock, {}

    def usage(self, body):
        """Reads the longest stored prefix that ends at a breakpoint, and stores those of the last breakpoints."""
        explicit = body.get("prompt_cache_options", {}).get("mode") == "explicit"
        parts = list(_parts(body))
        sizes = list(itertools.accumulate(len(text.encode()) // 4 for _, text, _ in parts))
        keys = list(itertools.accumulate((part[:2] for part in parts), lambda key, part: hash((key, part))))
        marked = [index for index, (role, _, mark) in enumerate(parts) if mark and role != "assistant"]
        ends = [index for index, (role, _, _) in enumerate(parts) if role in ("user", "tool")]
        looked_up, stored = (marked, marked) if explicit else (marked + ends, marked + ends[-1:])
        now = self._clock()
        fresh = [index for index in looked_up if now - self._used_at.get(keys[index], -1e18) < LASTS_SECONDS]
        stored = [index for index in stored[-MOST_WRITES:] if sizes[index] >= SHORTEST]
        self._used_at |= {keys[index]: now for index in fresh + stored}
        read = max((sizes[index] for index in fresh), default=0)
        written = max([read, *(sizes[index] for index in stored)]) - read
        details = {"cached_tokens": read, "cache_write_tokens": written}
        return {"prompt_tokens": sizes[-1], "prompt_tokens_details": details}


def _parts(body):
    """The role, text and breakpoint of each part, in the order in which the provider renders them."""
    yield repr([body.get(name) for name in ("model", "prompt_cache_key", "reasoning_effort")]), "", False
    for name in ("tools", "response_format"):
        yield name, json.dumps(body[name], ensure_ascii=False) if name in body else "", False
    for message in body["messages"]:
        content = message["content"] or ""
        for part in [{"text": content}] if isinstance(content, str) else content:
            yield message["role"], part.get("text", ""), "prompt_cache_breakpoint" in part
        if calls := message.get("tool_calls"):
            yield message["role"], json.dumps(calls, ensure_ascii=False), False
