"""Where logs go, and in what form."""

import sys
from typing import Any

from config.variables import env, one_of

FORMATS = {"json": "apps.core.logs.JsonFormatter", "text": "apps.core.logs.TextFormatter"}
LEVELS = ("debug", "info", "warning", "error")


def configuration() -> dict[str, Any]:
    form = env("LOG_FORMAT", one_of(FORMATS), "text" if sys.stderr.isatty() else "json")
    level = env("LOG_LEVEL", one_of(LEVELS), "warning").upper()
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": {"()": FORMATS[form]}},
        "handlers": {
            "console": {"class": "logging.StreamHandler", "formatter": "safe", "level": level},
            "counter": {"class": "apps.core.logs.ErrorCounter", "level": "ERROR"},
        },
        # Libraries stay at WARNING whatever LOG_LEVEL is, because at lower levels they log whole requests.
        "root": {"handlers": ["console", "counter"], "level": "WARNING"},
        "filters": {"unexpected": {"()": "apps.core.logs.UnexpectedOnly"}},
        "loggers": {
            "apps": {"level": level},
            "django": {"handlers": [], "level": "ERROR"},
            "django.request": {"filters": ["unexpected"]},
            # The MCP SDK, which has two names here, logs an owner's broken server as an error and quotes its answers.
            **{name: {"level": "CRITICAL"} for name in ("mcp", "client")},
            "_granian": {"handlers": [], "propagate": True},
        },
    }
