from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from apps.accounts.models import Workspace
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss
from apps.bots.retention import PERIODS, note_periods
from apps.core.database import requires_transaction
from apps.core.errors import Conflict, Refusal
from apps.core.text import language_of


def check_room_for_a_bot(workspace: Workspace) -> None:
    allowed = entitlements_of(workspace)
    if (made := Bot.objects.filter(workspace=workspace).count()) >= allowed.limits.bots:
        detail = _("The %(plan)s plan's limit of bots is %(bots)d, and this workspace has %(made)d.")
        raise Refusal(
            detail % {"plan": allowed.plan.label, "bots": allowed.limits.bots, "made": made}, code="bot_limit"
        )


@transaction.atomic
def create_bot(*, workspace: Workspace, values: Mapping[str, Any]) -> Bot:
    Workspace.objects.select_for_update(no_key=True).get(id=workspace.id)  # Two creations must not both count n - 1.
    check_room_for_a_bot(workspace)
    guessed = language_of(f"{values['system_prompt']} {values.get('memory_prompt', '')}")
    changed_at = Now() if any(values.get(name) for name in PERIODS) else None
    return Bot.objects.create(workspace=workspace, periods_changed_at=changed_at, **{"language": guessed, **values})


@requires_transaction
def update_bot(*, bot: Bot, values: Mapping[str, Any], seen_version: int | None = None) -> Bot:
    """`seen_version` is the version of the prompts that the caller started from."""
    stored = Bot.objects.select_for_update(no_key=True).filter(id=bot.id).values_list("prompt_version", flat=True)
    if (version := stored.first()) is None:
        raise Refusal(_("This bot has just been deleted."))
    if seen_version not in (None, version):
        raise Conflict(_("Somebody else saved the prompts while you were editing them."), field="seen_version")
    if values.get("model", bot.model) != bot.model:
        dismiss(bot, Problem.Area.TOOLS)
    note_periods(bot, values)
    Bot.objects.filter(id=bot.id).update(**values)
    bot.refresh_from_db()
    return bot
