"""Deleting an account. It lives this high up because its bots have to be released in Telegram."""

from django.db import transaction
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.accounts.models import Member, User, Workspace
from apps.accounts.roles import check_an_owner_stays
from apps.accounts.workspaces import memberships_of
from apps.assistant.removal import remove_member
from apps.bots.models import Bot
from apps.core.database import purge
from apps.core.errors import Refusal
from apps.telegram.setup import delete_bot


def workspaces_that_go_with(user: User) -> list[Member]:
    """The memberships in which the user is alone. Raises if leaving a shared workspace would leave it no owner."""
    alone = []
    for member in memberships_of(user):
        with scope(workspace=member.workspace_id), transaction.atomic():
            if Member.objects.exclude(id=member.id).exists():
                check_an_owner_stays(without=member)
            else:
                alone.append(member)
    return alone


def delete_account(*, user: User, password: str) -> None:
    """Safe to repeat after an interruption: the account itself goes last."""
    if not user.check_password(password):
        raise Refusal(_("This is not your password."), field="password")
    alone = workspaces_that_go_with(user)
    for member in memberships_of(user):
        with scope(workspace=member.workspace_id):
            if member not in alone:
                remove_member(member=member, by=member)
                continue
            for bot in Bot.objects.all():
                delete_bot(bot=bot)
    with transaction.atomic():
        purge(Workspace.objects.filter(id__in=[member.workspace_id for member in alone]))
        user.delete()
