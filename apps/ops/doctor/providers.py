"""Checks the operator's models with a call of a few tokens each, since listing models reveals no empty balance."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from apps.bots.models import Bot
from apps.llm import probing
from apps.llm.errors import ModelError, Outage, Unreadable
from apps.llm.routes import Route
from apps.llm.setup import OPENAI_URL
from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning
from apps.ops.startup_notes import HOW_TO_ALLOW_FILES

AREA = "Models"
NEAR = timedelta(days=90)


@dataclass(frozen=True)
class Use:
    setting: str
    provider: str  # The prefix of the provider's _BASE_URL and _API_KEY settings.
    probe: Callable[[Route], None] | None
    workaround: str = ""


USES = (
    Use("REPLY_MODEL", "OPENAI", probing.probe_chat),
    Use("BACKGROUND_MODEL", "OPENAI", probing.probe_chat),
    Use("EMBEDDING_MODEL", "EMBEDDING", probing.probe_embedding, " EMBEDDING_MODEL=none switches it off."),
    Use(
        "TRANSCRIPTION_MODEL",
        "TRANSCRIPTION",
        probing.probe_transcription,
        " TRANSCRIPTION_MODEL=none switches it off.",
    ),
    # Not probed, only looked up in the list of models, because each search is charged.
    Use("WEB_SEARCH_MODEL", "WEB_SEARCH", None),
)


class Providers:
    def __init__(self, overrides: Mapping[str, str]) -> None:
        """`overrides` are the settings that a running `up` has changed for its local model."""
        self._overrides = overrides
        self._listed = functools.cache(probing.listed_models)
        self._tried = functools.cache(_tried)

    def configured(self) -> Iterator[Finding]:
        for use in USES:
            route = self._route(use)
            if not (route.model and route.is_on):
                yield skipped(AREA, f"{use.setting} is off.")
            elif route.key or route.base_url:
                yield self._examined(use, route)
            elif use is USES[0]:
                fix = "Set OPENAI_API_KEY, and for another provider OPENAI_BASE_URL. Or run `up --local-model`."
                yield failure(AREA, "No provider is set, so only bots with a key of their own can answer.", fix)

    def chosen_by_bots(self) -> Iterator[Finding]:
        """Warns of bots' models that are about to shut down. It is no failure, since REPLY_MODEL takes over."""
        route = self._route(USES[0])
        if self._overrides or not (route.key or route.base_url):
            return
        listed = self._listed(route.base_url, route.key) or {}
        for model in (
            Bot.objects.exclude(model=route.model).values_list("model", flat=True).distinct().order_by("model")
        ):
            if ending := _ending(listed.get(model)):
                fix = "Offer its successor under Model prices in /admin/. Once it is gone, REPLY_MODEL answers for it."
                yield warning(AREA, f"{model}, which bots have chosen, {ending}.", fix)

    def _route(self, use: Use) -> Route:
        names = (f"{use.provider}_BASE_URL", f"{use.provider}_API_KEY", use.setting)
        base_url, key, model = (self._overrides.get(name) or getattr(settings, name) for name in names)
        return Route(base_url, key, model)

    def _examined(self, use: Use, route: Route) -> Finding:
        named = f"{use.setting} {route.model} at {urlsplit(route.base_url or OPENAI_URL).hostname}"
        if use.probe and (error := self._tried(use.probe, route)):
            trouble, fix = explained(error, use)
            if use.provider == "OPENAI" and self._overrides:
                fix = "The local model may be busy, so try again. If it stays so, start `up` with a smaller one."
            return failure(AREA, f"{named}: {trouble} ({error.detail.rstrip('.')}).", fix + use.workaround)
        listed = self._listed(route.base_url, route.key)
        if ending := _ending((listed or {}).get(route.model)):
            return warning(AREA, f"{named} {ending}.", f"Set {use.setting} to its successor.")
        if use.probe:
            return ok(
                AREA, f"{named} answers.{'' if listed else ' No list of models shows whether it will shut down.'}"
            )
        if not listed:
            return skipped(AREA, f"{named} is not checked: the provider gave no list of models.")
        if route.model in listed:
            return ok(AREA, f"{named} is listed.")
        return warning(AREA, f"{named} is not in the provider's list.", f"Check the name in {use.setting}.")


def _tried(probe: Callable[[Route], None], route: Route) -> ModelError | None:
    try:
        probe(route)
    except ModelError as error:
        return error
    return None


def explained(error: ModelError, use: Use) -> tuple[str, str]:
    address, key = f"{use.provider}_BASE_URL", f"{use.provider}_API_KEY"
    if error.cause == "proxy":
        return (
            "the proxy fails",
            "Check HTTPS_PROXY or ALL_PROXY, and its password. NO_PROXY lists hosts to reach direct.",
        )
    if error.cause == "open_files":
        return "no connection can be opened", HOW_TO_ALLOW_FILES
    if isinstance(error, Unreadable):
        return "the answer cannot be read", f"Set {address} to the root of an OpenAI-compatible API, such as …/v1."
    if isinstance(error, Outage):
        return "no usable answer", f"Check {address} and the provider's status, then try again."
    return {
        "model_key": ("the key is refused", f"Set {key} to a valid key for this provider."),
        "model_quota": ("the balance is used up", "Add credit at the provider, or raise the spending limit there."),
        "model_region": (
            "calls from this country or network are refused",
            f"Set HTTPS_PROXY to a proxy in a country that the provider serves, or {address} to another provider.",
        ),
        "model_redirect": ("the call is sent on to another server", f"Set {address} to the provider's own address."),
        "model_missing": ("there is no such model", f"Set {use.setting} to a current model, or correct {address}."),
    }.get(error.cause, ("the call is refused", f"Check that {use.setting} names a model of the right kind."))


def _ending(day: date | None) -> str:
    today = timezone.now().date()
    if day is None or day > today + NEAR:
        return ""
    return f"shuts down on {day}" if day >= today else f"was due to shut down on {day}"
