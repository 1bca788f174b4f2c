"""Creating and changing a bot. The web admin and the API both go through `save_bot`."""

from collections.abc import Mapping
from typing import Any, Protocol, cast

from django.db import transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.billing.entitlements import entitlements_of, may_use, models_for
from apps.bots.access import follow_listed_ids, lock_bot
from apps.bots.models import Bot, Problem, PromptVersion
from apps.bots.problems import dismiss
from apps.bots.retention import PERIODS, schedule_retention_if_changed
from apps.bots.signals import bot_changed, memory_fields_needed
from apps.bots.versions import record_version
from apps.core.errors import Conflict, Refusal
from apps.core.text import language_of
from apps.llm.models import Duty
from apps.llm.routes import assignments


class ConnectionChange(Protocol):
    """A change to a bot's connection with a channel, such as a new Telegram token. It is saved with the bot."""

    def check(self, bot: Bot | None) -> None:
        """Runs before the transaction, so it may use the network. Raises Refusal."""

    def apply(self, bot: Bot) -> None:
        """Runs inside the transaction, once the bot is stored and locked."""


def save_bot(
    *,
    by: Member,
    bot: Bot | None,
    values: Mapping[str, Any],
    choices: object = None,
    restored: PromptVersion | None = None,
    seen_version: int | None = None,
    seen_values: Mapping[str, Any] | None = None,
    connection: ConnectionChange | None = None,
) -> Bot:
    """Create a bot, or change the settings that `values` names.

    The memory app gets `choices` (its `Choices` about the prompt's fields) or the `restored` version to take them from.
    `seen_version` is the version of the prompts that the caller started from, and `seen_values` are other settings as
    the caller read them. If either has changed since, the save is refused.
    """
    require(by, Member.Role.EDITOR)
    if (model := values.get("model")) and not (bot and bot.model == model):
        _check_model(by.workspace, model)
    if connection:
        connection.check(bot)
    changed = {name for name, value in values.items() if bot and getattr(bot, name) != value}
    with transaction.atomic():
        if stored := bot and lock_bot(bot):
            _check_unchanged(stored, seen_version, seen_values or {})
        saved = _update(bot, values) if bot else _create(by.workspace, values)
        follow_listed_ids(saved, stored.allowed_user_ids if stored else [], by)
        [(_receiver, fields)] = memory_fields_needed.send(
            Bot, bot=saved, prompt_given="memory_prompt" in values, choices=choices, restored=restored
        )
        record_version(saved, cast("list[dict[str, Any]]", fields), by)
        if changed:
            bot_changed.send(Bot, bot=saved, changed=changed)
        if connection:
            connection.apply(saved)
    return saved


def restore_prompts(*, version: PromptVersion, by: Member, seen_version: int | None = None) -> Bot:
    """Save an earlier version's prompts and fields as a new version."""
    values = {"system_prompt": version.system_prompt, "memory_prompt": version.memory_prompt}
    return save_bot(by=by, bot=version.bot, values=values, restored=version, seen_version=seen_version)


def check_room_for_a_bot(workspace: Workspace) -> None:
    allowed = entitlements_of(workspace)
    if (made := Bot.objects.filter(workspace=workspace).count()) >= allowed.limits.bots:
        detail = _("The %(plan)s plan's limit of bots is %(bots)d, and this workspace has %(made)d.")
        raise Refusal(
            detail % {"plan": allowed.plan.label, "bots": allowed.limits.bots, "made": made}, code="bot_limit"
        )


def _check_model(workspace: Workspace, model: str) -> None:
    """A workspace that pays for replies with its own key may name any model."""
    allowed = entitlements_of(workspace)
    if not (may_use(allowed, model) or Duty.REPLIES in assignments()):
        detail = _("Your plan has these models: %(models)s. Others need your own key (Workspace → Models).")
        raise Refusal(detail % {"models": ", ".join(models_for(allowed))}, field="model")


def _create(workspace: Workspace, values: Mapping[str, Any]) -> Bot:
    # The lock keeps two concurrent creations from both passing the limit of bots.
    Workspace.objects.select_for_update(no_key=True).get(id=workspace.id)
    check_room_for_a_bot(workspace)
    guessed = language_of(f"{values['system_prompt']} {values.get('memory_prompt', '')}")
    changed_at = Now() if any(values.get(name) for name in PERIODS) else None
    return Bot.objects.create(workspace=workspace, periods_changed_at=changed_at, **{"language": guessed, **values})


def _check_unchanged(stored: Bot, seen_version: int | None, seen_values: Mapping[str, Any]) -> None:
    if seen_version not in (None, stored.prompt_version):
        raise Conflict(_("Somebody else saved the prompts while you were editing them."), field="seen_version")
    for name, value in seen_values.items():
        if getattr(stored, name) != value:
            raise Conflict(_("Somebody else has just changed this."), field=name)


def _update(bot: Bot, values: Mapping[str, Any]) -> Bot:
    if values.get("model", bot.model) != bot.model:
        dismiss(bot, Problem.Area.TOOLS)
    schedule_retention_if_changed(bot, values)
    Bot.objects.filter(id=bot.id).update(**values)
    bot.refresh_from_db()
    return bot
