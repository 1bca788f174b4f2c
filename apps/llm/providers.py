"""What is known in advance of the big providers' dialects, because they ignore a wrong field rather than refuse it."""

from urllib.parse import urlsplit

from django.conf import settings

from apps.llm.dialects import Dialect
from apps.llm.routes import Route
from apps.llm.setup import OPENAI_URL, is_same_server

_HOSTS = {
    "api.openai.com": "openai",
    "api.deepseek.com": "deepseek",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
    "openrouter.ai": "openrouter",
}
_OPENAI_CAPS = ("max_completion_tokens", "max_tokens")
_DIALECTS = {
    "openai": Dialect(caps=_OPENAI_CAPS, late_system="in_place", store=True, cache_key=True, breakpoints="openai"),
    "deepseek": Dialect(caps=("max_tokens",), late_system="in_user", thinking_switch=True),
    "anthropic": Dialect(late_system="in_user"),
    "gemini": Dialect(late_system="in_user"),
    "other": Dialect(late_system="in_user"),
    "openrouter": Dialect(late_system="in_user"),
    "openrouter/openai": Dialect(late_system="in_place", cache_key=True, breakpoints="openai"),
    "openrouter/anthropic": Dialect(late_system="in_user", breakpoints="anthropic"),
}


def kind_of(route: Route) -> str:
    """Empty for a provider of which nothing is known."""
    if settings.PROVIDER_KIND and is_same_server(settings.OPENAI_BASE_URL, route.base_url):
        return str(settings.PROVIDER_KIND)
    host = urlsplit(route.base_url or OPENAI_URL).hostname
    return next((kind for known, kind in _HOSTS.items() if f".{host}".endswith(f".{known}")), "")


def dialect_of(route: Route) -> Dialect:
    """The dialect to start from, before the provider has refused anything."""
    kind, maker = kind_of(route), route.model.partition("/")[0]
    return _DIALECTS.get(f"{kind}/{maker}") or _DIALECTS.get(kind) or Dialect()
