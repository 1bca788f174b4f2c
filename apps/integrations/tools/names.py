"""The names by which the model calls a bot's tools."""

import re

from django.apps import apps

from apps.assistant.tools.toolbox import BUILT_IN_NAMES
from apps.bots.models import Bot
from apps.integrations.models.tools import OutsideTool

NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")  # What every provider accepts.
MOST_TOOLS = 40  # That are on, in one bot. Each costs tokens in every reply, and models choose worse among many.


def tool_models() -> list[type[OutsideTool]]:
    return [model for model in apps.get_app_config("integrations").get_models() if issubclass(model, OutsideTool)]


def names_taken(bot: Bot) -> set[str]:
    """Read it with the bot's row locked, if a name is to be chosen by it."""
    owned = (name for model in tool_models() for name in model.objects.filter(bot=bot).values_list("name", flat=True))
    return {*BUILT_IN_NAMES, *owned}


def count_enabled(bot: Bot) -> int:
    return sum(model.objects.filter(bot=bot, enabled=True).count() for model in tool_models())
