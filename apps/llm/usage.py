"""Reading a provider's `usage` object. Providers name and add up its numbers differently, and any may be nonsense."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.billing.metering import MOST_TOKENS
from apps.llm.calls import Json

_ANTHROPICS = ("cache_read_input_tokens", "cache_creation_input_tokens")
# In order: OpenAI, xAI and OpenRouter; DeepSeek; Anthropic and its gateways; Gemini, under two names.
_READS = ("cached_tokens", "prompt_cache_hit_tokens", _ANTHROPICS[0], "total_cached_tokens", "cachedContentTokenCount")
_WRITES = ("cache_write_tokens", _ANTHROPICS[1])


@dataclass(frozen=True)
class Reported:
    input: int  # The whole prompt, of which `cached` and `written` are parts.
    output: int  # With the reasoning.
    cached: int
    written: int


def read_usage(usage: object) -> Reported:
    """Takes the form of both Chat Completions and Responses. A number that is missing or unusable counts as 0."""
    given: Json = usage if isinstance(usage, dict) else {}
    of_input = [given, given.get("prompt_tokens_details"), given.get("input_tokens_details")]
    of_output = [given, given.get("completion_tokens_details"), given.get("output_tokens_details")]
    prompt, total = _largest([given], "prompt_tokens", "input_tokens"), _largest([given], "total_tokens")
    output, reasoning = _largest([given], "completion_tokens", "output_tokens"), _largest(of_output, "reasoning_tokens")
    cached, written = _largest(of_input, *_READS), _largest(of_input, *_WRITES)

    # Anthropic counts the cache beside the prompt. Some gateways add it in and some do not, which only the sums reveal.
    beside = cached + written > prompt or not ("prompt_tokens" in given or total)
    if (beside and _largest([given], *_ANTHROPICS)) or (total == prompt + cached + written + output and not reasoning):
        prompt = min(prompt + cached + written, MOST_TOKENS)

    # xAI and Gemini bill reasoning as output, but count it only in the total.
    if prompt and total:
        output = max(output, reasoning, total - prompt)
    elif reasoning > output:
        output += reasoning
    cached = min(cached, prompt)
    return Reported(prompt, output, cached, min(written, prompt - cached))


def _largest(places: Iterable[object], *names: str) -> int:
    return max(_count(place.get(name)) for place in places if isinstance(place, dict) for name in names)


def _count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return 0
    try:
        return min(max(int(value), 0), MOST_TOKENS)
    except (ValueError, OverflowError):
        return 0
