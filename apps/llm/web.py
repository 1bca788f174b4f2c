"""Asking the web, through a provider of the Responses API that has a search tool: OpenAI's or Perplexity's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings

from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller
from apps.core.text import clean_text, estimate_tokens, one_line
from apps.llm import transport
from apps.llm.answers import visible_text
from apps.llm.calls import Json
from apps.llm.errors import BadAnswer, Rejected, Unusable
from apps.llm.metering import metered
from apps.llm.routes import Route
from apps.llm.usage import read_usage

TOKEN_CAP = 4096
MOST_SOURCES = 8
LONGEST_TITLE = 150

_WEB_ADDRESS = re.compile(r"https?://[^\s/<>@\\]+(?:/[^\s<>]{0,1000})?", re.IGNORECASE)

# Where the `store` parameter was rejected. It is kept for each workspace, since a refusal may quote a user's query.
refuses_store: set[tuple[UUID, Route]] = set()


@dataclass(frozen=True)
class Findings:
    text: str
    sources: dict[str, str]  # Titles by address, the cited ones first.
    usage_id: int


def search_web(caller: Caller, *, instructions: str, question: str, seconds: float) -> Findings:
    """Answers a question with a web search, always on the operator's key. Raises ModelError."""
    route = Route(settings.WEB_SEARCH_BASE_URL, settings.WEB_SEARCH_API_KEY, settings.WEB_SEARCH_MODEL)
    body: Json = {"instructions": instructions, "input": question, "max_output_tokens": TOKEN_CAP}
    body["tools"] = [{"type": "web_search"}]
    if (whose := (caller.workspace.id, route)) not in refuses_store:
        try:
            # By default, OpenAI stores a response for a month.
            return _ask(caller, route, body | {"store": False}, seconds)
        except Rejected as refusal:
            if not re.search(r"\bstore\b", refusal.complaint):
                raise
    findings = _ask(caller, route, body, seconds)
    refuses_store.add(whose)
    return findings


def _ask(caller: Caller, route: Route, body: Json, seconds: float) -> Findings:
    allowed, reads = caller.allowed or entitlements_of(caller.workspace), estimate_tokens(body["input"])
    with metered(caller, allowed, route, reads=reads, cap=TOKEN_CAP) as call:
        answer = transport.send_for_response(route, body, seconds=seconds)
        reported = read_usage(answer.get("usage"))
        call.input_tokens, call.output_tokens = reported.input or reads, reported.output
        call.cached_tokens, call.cache_write_tokens = reported.cached, reported.written
        try:
            output = answer.get("output") or []
            parts = [part for item in output if item.get("type") == "message" for part in item.get("content") or ()]
            text = visible_text("\n".join(part["text"] for part in parts if part.get("type") == "output_text"))
            sources = list(dict(_sources_in(parts, output)).items())
        except (ValueError, TypeError, AttributeError, KeyError):
            raise BadAnswer("The answer is not in the Responses format.") from None
        if not text:
            raise Unusable("model_empty")
    return Findings(text, dict(sources[:MOST_SOURCES]), call.usage_id)


def _sources_in(parts: list[Json], output: list[Json]) -> Iterator[tuple[str, str]]:
    """Yields each source's URL and title. OpenAI puts them in annotations, and Perplexity in a separate item."""
    cited = [note for part in parts for note in part.get("annotations") or ()]
    listed = [found for item in output if item.get("type") == "search_results" for found in item.get("results") or ()]
    for source in (*cited, *listed):
        if _WEB_ADDRESS.fullmatch(address := clean_text(str(source.get("url")))):
            yield address, one_line(clean_text(str(source.get("title") or "")))[:LONGEST_TITLE]
