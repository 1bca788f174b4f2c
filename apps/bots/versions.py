"""The history of a bot's prompts."""

from typing import Any

from django.db.models import QuerySet

from apps.accounts.models import Member
from apps.bots.models import Bot, PromptVersion
from apps.core.database import requires_transaction


def versions_of(bot: Bot) -> QuerySet[PromptVersion]:
    return PromptVersion.objects.filter(bot=bot).select_related("member__user").order_by("-number")


@requires_transaction
def record_version(bot: Bot, fields: list[dict[str, Any]], by: Member | None) -> None:
    """Stores a new PromptVersion, unless the prompts and fields are unchanged."""
    content = {"system_prompt": bot.system_prompt, "memory_prompt": bot.memory_prompt, "fields": fields}
    if PromptVersion.objects.filter(bot=bot, number=bot.prompt_version, **content).exists():
        return
    bot.prompt_version += 1
    bot.save(update_fields=["prompt_version"])
    PromptVersion.objects.create(
        workspace_id=bot.workspace_id, bot=bot, number=bot.prompt_version, member=by, **content
    )
