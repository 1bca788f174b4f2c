"""Removing a member and deleting an account. Other apps delete what they hold when they get the signals."""

from django.db import transaction
from django_scopes import scope

from apps.accounts.models import Member, User, Workspace
from apps.accounts.passwords import confirm_password
from apps.accounts.roles import check_an_owner_stays, members, require
from apps.accounts.signals import account_deleting, member_leaving, workspace_abandoned, workspace_closing
from apps.accounts.workspaces import memberships_of


@transaction.atomic
def remove_member(*, member: Member, by: Member) -> None:
    """Deletes the member with their keys, invitations and playground chats. What they paid for or could use ends."""
    if member != by:  # Anyone may leave.
        require(by, Member.Role.OWNER)
    check_an_owner_stays(without=member)
    member_leaving.send(Member, member=member)
    member.delete()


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
    """Deletes the user last, so that an interrupted deletion can safely be repeated."""
    confirm_password(user, password)
    closing = [member.workspace_id for member in workspaces_that_go_with(user)]
    for member in memberships_of(user):
        with scope(workspace=member.workspace_id):
            if member.workspace_id in closing:
                workspace_closing.send(Workspace, workspace_id=member.workspace_id)
                continue
            remove_member(member=member, by=member)
            # A workspace is first named after its maker's email, which must not outlive the account.
            heir = members().filter(role=Member.Role.OWNER)[0].user
            Workspace.objects.filter(id=member.workspace_id, name__iexact=user.email).update(name=heir.email)
    with transaction.atomic():
        account_deleting.send(User, user=user, workspace_ids=closing)
        user.delete()
        for workspace_id in closing:
            workspace_abandoned.send(Workspace, workspace_id=workspace_id)
