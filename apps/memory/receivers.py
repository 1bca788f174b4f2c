"""What memory does when a bot is saved or deleted."""

from typing import Any

from apps.bots.models import Bot, PromptVersion
from apps.memory.fields import Choices, choices_that_restore, layout_of, sync_fields
from apps.memory.models import Replay
from apps.memory.replay.schedule import cancel
from apps.memory.sheet import Layout


def save_fields(
    bot: Bot, prompt_given: bool, choices: Choices | None, restored: PromptVersion | None
) -> list[dict[str, Any]]:
    """Returns the bot's fields as a prompt version stores them."""
    if restored:
        choices = choices_that_restore(Layout.of(restored.memory_prompt, restored.fields))
    if prompt_given or choices not in (None, Choices()):
        return sync_fields(bot, choices or Choices()).fields
    # A later release may read more fields out of the same prompt, and saving a greeting must not add them.
    return layout_of(bot).fields


def cancel_replays(bot: Bot) -> None:
    for replay in Replay.objects.filter(bot=bot):
        cancel(replay=replay)
