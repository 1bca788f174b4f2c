"""Cancelling a subscription. For a payer who leaves or is demoted a job does it, so that Stripe cannot block that."""

from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django_scopes import scope, scopes_disabled

from apps.accounts.models import Member, User, Workspace
from apps.accounts.roles import require
from apps.billing.apps import CANCEL, SYNC
from apps.billing.models import IN_GOOD_STANDING, Cancellation, Subscription
from apps.billing.payments import client
from apps.billing.payments.objects import OVER
from apps.billing.payments.sync import check_stripe_rate, retry_later_for, sync
from apps.core.database import requires_transaction
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease


def subscriptions_that_go_with(user: User, workspace_ids: Collection[UUID]) -> QuerySet[Subscription]:
    """The subscriptions of the workspaces that are deleted with the user, and any others that the user pays for."""
    with scopes_disabled():
        return Subscription.objects.filter(Q(payer=user) | Q(workspace__in=workspace_ids)).select_related("workspace")


def is_still_charged(workspace: Workspace) -> bool:
    """Whether Stripe will renew its subscription, or goes on asking for a payment. A suspension stops neither."""
    with scope(workspace=workspace.id):
        running = Subscription.objects.filter(workspace=workspace).exclude(status__in=OVER)
        return running.exclude(status__in=IN_GOOD_STANDING, renews_at=None).exists()


def end_subscription(*, by: Member) -> None:
    """Any owner may end it, whoever pays. Plus lasts to the end of the paid period."""
    require(by, Member.Role.OWNER)
    check_stripe_rate(by.workspace_id)
    subscription = Subscription.objects.exclude(status__in=OVER).first()
    if subscription is None or not settings.STRIPE_SECRET_KEY:
        raise Refusal(_("This workspace has no subscription to manage."), code="not_subscribed")
    _cancel(subscription)
    sync(subscription)


def cancel_for_demoted(member: Member, was: Member.Role) -> None:
    """They stay the payer, so that they can still open their invoices."""
    if was == Member.Role.OWNER:
        cancel_soon(Subscription.objects.filter(payer=member.user_id), keep_payer=True)


def cancel_for_member(member: Member) -> None:
    cancel_soon(Subscription.objects.filter(payer=member.user_id))


def cancel_for_account(user: User, workspace_ids: Collection[UUID]) -> None:
    cancel_soon(subscriptions_that_go_with(user, workspace_ids))


@requires_transaction
def cancel_soon(subscriptions: QuerySet[Subscription], *, keep_payer: bool = False) -> None:
    """Enqueues their cancellation. Plus lasts to the end of the paid period."""
    for one in subscriptions.select_for_update(of=["self"]):
        cancellation = Cancellation.objects.create(
            customer_id=one.customer_id, live=one.live, checkout_id=one.checkout_id
        )
        enqueue(CANCEL, cancellation.id, one.workspace_id)
        if not keep_payer:
            one.payer = None
            one.save(update_fields=["payer"])


def cancel_job(lease: Lease) -> bool:
    for cancellation in Cancellation.objects.filter(id=lease.subject):
        try:
            _cancel(cancellation)
        except client.StripeIsDown as error:
            raise retry_later_for(error, lease) from None
        enqueue(SYNC, lease.workspace_id, lease.workspace_id)
        cancellation.delete()
    return False


def _cancel(target: Cancellation | Subscription) -> None:
    session = client.session_with(target.checkout_id)
    if session and session.status == "open":
        client.expire(session)
    for subscription in client.subscriptions_of(target.customer_id, live=target.live):
        if not subscription.is_over:
            client.cancel(subscription)
