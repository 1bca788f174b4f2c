"""What each role may do, and the rule that a workspace always has an owner."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Invitation, Member, Workspace
from apps.accounts.signals import member_demoted
from apps.core.database import requires_transaction
from apps.core.errors import Forbidden, Refusal


def require(member: Member, role: Member.Role) -> None:
    if member.has(role):
        return
    if role == Member.Role.OWNER:
        raise Forbidden(_("Only an owner of this workspace can do that."))
    raise Forbidden(_("A viewer can read everything but change nothing. Ask an owner to make you an editor."))


def members() -> QuerySet[Member]:
    return Member.objects.select_related("user").order_by("created_at")


def owners() -> QuerySet[Member]:
    return members().filter(role=Member.Role.OWNER)


@transaction.atomic
def change_role(*, member: Member, role: Member.Role, by: Member) -> None:
    require(by, Member.Role.OWNER)
    if role != Member.Role.OWNER:
        check_an_owner_stays(without=member)
        # Otherwise a demoted owner could rejoin as an owner through an invitation of their own.
        Invitation.objects.filter(invited_by=member).delete()
    member.refresh_from_db(fields=["role"])
    was, member.role = Member.Role(member.role), role
    member.save(update_fields=["role"])
    if not member.has(was):
        member_demoted.send(Member, member=member, was=was)


@requires_transaction
def check_an_owner_stays(*, without: Member) -> None:
    """Raises unless another owner remains. Locks the workspace, so that two owners cannot step down at once."""
    workspace = Workspace.objects.select_for_update(no_key=True).get(id=without.workspace_id)
    if not Member.objects.filter(role=Member.Role.OWNER).exclude(id=without.id).exists():
        detail = _("“%(name)s” needs an owner. Make another member its owner first.") % {"name": workspace.name}
        raise Refusal(detail, field="role", code="last_owner")
