"""Deleting a bot. It is hidden at once, and a job erases the rest, since a million messages take minutes."""

from uuid import UUID

from django.db import transaction

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.billing.deletion import delete_workspace
from apps.bots.apps import ERASE_BOT
from apps.bots.models import Bot
from apps.bots.signals import bot_deleted, bot_erasing
from apps.core.database import purge
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease


def delete_bot(*, bot: Bot, by: Member) -> None:
    require(by, Member.Role.OWNER)
    _delete(bot)


def delete_all_bots(workspace_id: UUID) -> None:
    for bot in Bot.objects.filter(workspace=workspace_id):
        _delete(bot)


def erase_bot(lease: Lease) -> bool:
    if _erase_some(lease.subject):
        return True
    delete_workspace_if_empty(lease.workspace_id)
    return False


@transaction.atomic
def delete_workspace_if_empty(workspace_id: UUID) -> None:
    """Deletes the workspace if it has no members and no bots. Called when its last member goes, and after each bot."""
    for workspace in Workspace.objects.filter(id=workspace_id).select_for_update(no_key=True):
        if not any(model._base_manager.filter(workspace=workspace).exists() for model in (Member, Bot)):
            delete_workspace(workspace)


def _delete(bot: Bot) -> None:
    with transaction.atomic():
        Bot.objects.filter(id=bot.id).update(deleted=True)
        bot_deleted.send(Bot, bot=bot)
        enqueue(ERASE_BOT, bot.id, bot.workspace_id, delay=5)
    _erase_some(bot.id)


@transaction.atomic
def _erase_some(bot_id: UUID) -> bool:
    """Erases one batch of the bot's rows, and the bot itself last. Returns whether more remain."""
    if any(more for _receiver, more in bot_erasing.send(Bot, bot_id=bot_id)):
        return True
    bot = Bot._base_manager.filter(id=bot_id)
    list(bot.select_for_update().values_list("id"))
    purge(bot)
    return False
