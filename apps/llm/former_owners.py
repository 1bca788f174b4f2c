"""A provider bills whoever brought its key. Once they are no owner they cannot remove it, so it is removed for them."""

from django.db.models import Q, QuerySet
from django.urls import reverse

from apps.accounts.emails import write_to_owners
from apps.accounts.models import Member, Workspace
from apps.core.jobs.enqueue import enqueue, run_waiting_jobs_now
from apps.core.jobs.leases import Lease
from apps.core.mail import public_address
from apps.llm.apps import KEY_REMOVED
from apps.llm.models import OwnKey


def remove_keys_of_leaving(member: Member) -> None:
    if member.is_owner:
        _remove_keys(member)


def remove_keys_of_demoted(member: Member, was: Member.Role) -> None:
    if was == Member.Role.OWNER:
        _remove_keys(member)


def tell_owners(lease: Lease) -> bool:
    if workspace := Workspace.objects.filter(id=lease.subject).first():
        link = public_address(reverse("models", args=[workspace.id]))
        write_to_owners(lease, "key_removed", workspace=workspace, link=link)
    return False


def keys_of(member: Member) -> QuerySet[OwnKey]:
    may_be_theirs = Q(saved_by=None, saved_at__gte=member.created_at)
    return OwnKey.objects.filter(Q(saved_by=member) | may_be_theirs)


def _remove_keys(member: Member) -> None:
    removed, _ = keys_of(member).delete()
    if removed:
        enqueue(KEY_REMOVED, member.workspace_id, member.workspace_id)
        run_waiting_jobs_now(member.workspace_id)
