"""A reply, a memory update, a tool call and a cache hit, made by the code that makes them for a bot."""

import json
import time
from collections.abc import Callable, Generator, Iterator
from urllib.parse import urlsplit

from django.conf import settings

from apps.assistant.tools.notes import FindNotes
from apps.core.text import estimate_tokens, shorten
from apps.llm.calls import Json
from apps.llm.client import Completion, Request, complete
from apps.llm.errors import Misconfigured, ModelError, Outage
from apps.llm.metering import Calls, unmetered
from apps.llm.providers import dialect_of, kind_of
from apps.llm.setup import OPENAI_URL, is_configured
from apps.llm.template_probe import learn_now
from apps.memory.extraction import ask_for_changes
from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning
from apps.ops.doctor.live.sample import CODE, FOOD, NAME, Sample
from apps.ops.doctor.live.spending import bill_for, forecast
from apps.ops.doctor.live.trial import Trial, settled
from apps.ops.doctor.providers import USES, Use, explained

CACHE_CALLS = 3  # DeepSeek stores a beginning only once it has seen two requests share it.
CACHE_SECONDS = 3  # A provider takes a moment to store a prompt.
MEMORY_TOKENS = 1500
LONGEST_QUOTE = 120

REPLIES, BACKGROUND = USES[:2]
_NEVER_CACHES = "anthropic"  # Anthropic's OpenAI-compatible endpoint has no cache.
_TROUBLES = {
    "model_empty": ("the answer is empty", "Lower the reasoning effort, or set {} to another model."),
    "model_bad_answer": ("the answer fails validation", "Set {} to a stronger model, best one with JSON schemas."),
    "model_no_tools": ("the model takes no tools", "Set {} to a model with tools. llama.cpp needs --jinja for them."),
    "model_overflow": ("the prompt is too long", "Set {} to a model with a larger context, or raise the server's."),
    "model_refusal": ("a content filter refuses it", "Relax the provider's filter, or set {} to another model."),
}


def models_trial() -> Trial:
    if not is_configured():
        fix = "Set OPENAI_API_KEY, and for another provider OPENAI_BASE_URL."
        return settled(failure("Models", "No provider is set.", fix))
    sample = Sample()
    prompts: list[object] = [sample.reply_prompt(), *[sample.tool_prompt()] * 2]
    prompts += [sample.cache_prompt(1)] * CACHE_CALLS * (kind_of(sample.route) != _NEVER_CACHES)
    reads = [(settings.REPLY_MODEL, estimate_tokens(json.dumps(prompt))) for prompt in prompts]
    effects = [forecast([*reads, (settings.BACKGROUND_MODEL, MEMORY_TOKENS)], _host())]
    if not dialect_of(sample.route).late_system:
        effects.append("Make two more calls of about 200 tokens, to learn where the model takes a system message.")
    return Trial(effects, lambda: _run(sample))


def _host() -> str:
    return urlsplit(settings.OPENAI_BASE_URL or OPENAI_URL).hostname or ""


def _run(sample: Sample) -> Iterator[Finding]:
    with unmetered() as calls:
        answers = yield from _checked("Reply", REPLIES, _reply, sample, calls)
        yield from _checked("Memory", BACKGROUND, _memory, sample, calls)
        for area, check in (("Tools", _tool), ("Cache", _cache)):
            if answers:
                yield from _checked(area, REPLIES, check, sample, calls)
            else:
                yield skipped(area, "Not checked, because of a failure above.")
    yield bill_for(calls)


def _checked(
    area: str, use: Use, check: Callable[[Sample, Calls], Finding], sample: Sample, calls: Calls
) -> Generator[Finding, None, bool]:
    """Yields the check's finding, and returns whether the model can be reached."""
    try:
        yield check(sample, calls)
    except ModelError as error:
        trouble, fix = _TROUBLES.get(error.cause) or explained(error, use)
        named, detail = f"{use.setting} {getattr(settings, use.setting)}", error.detail.rstrip(".")
        yield failure(area, f"{named}: {trouble}{f' ({detail})' * bool(detail)}.", fix.replace("{}", use.setting))
        return not isinstance(error, Misconfigured | Outage)
    return True


def _ask(sample: Sample, messages: list[Json], tools: list[Json] | None = None) -> Completion:
    """A watcher makes the answer stream, as a reply's does."""
    return complete(sample.caller, Request(messages, watcher=lambda _so_far: None, tools=tools or []))


def _reply(sample: Sample, calls: Calls) -> Finding:
    if not dialect_of(sample.route).late_system:  # A worker learns this in the background, and then uses it.
        learn_now(sample.route)
    text = _ask(sample, sample.reply_prompt()).text
    if NAME.casefold() not in text.casefold():
        fix = "Set REPLY_MODEL to a stronger model, or to one whose server keeps every system message."
        return failure("Reply", f"The memory calls the dog {NAME}, but the model says {_quoted(text)}", fix)
    return ok("Reply", f"{settings.REPLY_MODEL} answers from memory in {_seconds(calls)}: {_quoted(text)}")


def _memory(sample: Sample, calls: Calls) -> Finding:
    memory, wanted = sample.memory, settings.BACKGROUND_MODEL
    _, changes, _ = ask_for_changes(
        sample.chat, sample.batch, memory, edited={}, with_past_days=lambda: memory, profile=[], allowed=sample.allowed
    )
    if (model := calls[-1][0]) != wanted:
        fix = "Set BACKGROUND_MODEL to a current model."
        return failure("Memory", f"There is no model {wanted}, so {model} stands in for it.", fix)
    fact = changes.get(memory.layout.slot("Food", None, memory.day))
    if not (fact and FOOD in fact.value.casefold()):
        fix = "Set BACKGROUND_MODEL to a stronger model, or raise BACKGROUND_REASONING_EFFORT."
        return failure("Memory", f"{model} is told that the dog eats {FOOD}, but does not record it.", fix)
    return ok("Memory", f"{model} records {_quoted(f'Food: {fact.value}')} in {_seconds(calls)}.")


def _tool(sample: Sample, _calls: Calls) -> Finding:
    (messages, tools), model = sample.tool_prompt(), settings.REPLY_MODEL
    fix = "Set REPLY_MODEL to a model that is better with tools. Bots without tools do not need it."
    first = _ask(sample, messages, tools)
    if not first.calling or "find_notes" not in dict(first.calling.calls):
        return failure("Tools", f"{model} is asked to call find_notes, but does not.", fix)
    if not _are_valid(dict(first.calling.calls)["find_notes"]):
        return failure("Tools", f"{model} calls find_notes with arguments that are not valid.", fix)
    results = [f"Best match:\n“Gate code”\nThe gate code is {CODE}."] * len(first.calling.calls)
    if CODE not in _ask(sample, messages + first.calling.with_results(results), tools).text:
        return warning("Tools", f"{model} calls a tool and takes its result, but does not answer with it.", fix)
    return ok("Tools", f"{model} takes {len(tools)} tools, calls the right one, and answers with its result.")


def _are_valid(arguments: str) -> bool:
    try:
        FindNotes.model_validate({name: value for name, value in json.loads(arguments).items() if value})
    except (ValueError, AttributeError):
        return False
    return True


def _cache(sample: Sample, calls: Calls) -> Finding:
    if kind_of(sample.route) == _NEVER_CACHES:
        fix = "Reach Anthropic's models through a gateway that caches, such as OpenRouter."
        return warning("Cache", "Anthropic's OpenAI-compatible endpoint never caches, so all input costs in full.", fix)
    for number in range(1, CACHE_CALLS + 1):
        time.sleep(CACHE_SECONDS * (number > 1))
        _ask(sample, sample.cache_prompt(number))
        if (spent := calls[-1][1]).cached * 2 >= spent.input:
            return ok("Cache", f"Request {number} read {spent.cached:,} of its {spent.input:,} tokens from the cache.")
    return warning(
        "Cache",
        f"Request {CACHE_CALLS} with the same beginning read {spent.cached:,} of {spent.input:,} tokens from a cache.",
        "Run this again, since a hit is never promised. If it stays so, replies work but cost more than they need to: "
        "choose a model that caches, and a gateway that passes on both the cache and its figures in `usage`.",
    )


def _seconds(calls: Calls) -> str:
    return f"{calls[-1][1].milliseconds / 1000:.1f} s"


def _quoted(text: str) -> str:
    return f"“{shorten(text, LONGEST_QUOTE)}”"
