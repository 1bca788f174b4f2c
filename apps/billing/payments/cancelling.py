"""Cancelling the subscriptions of a user who leaves. A job does it, so that a Stripe outage cannot block leaving."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet
from django_scopes import scopes_disabled

from apps.accounts.models import Member, User
from apps.billing.apps import CANCEL, SYNC
from apps.billing.models import Cancellation, Subscription
from apps.billing.payments import client
from apps.billing.payments.sync import retry_later_for
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease


def subscriptions_that_go_with(user: User, workspace_ids: Collection[UUID]) -> QuerySet[Subscription]:
    """The subscriptions of the workspaces that are deleted with the user, and any others that the user pays for."""
    with scopes_disabled():
        return Subscription.objects.filter(Q(payer=user) | Q(workspace__in=workspace_ids)).select_related("workspace")


def cancel_for_member(member: Member) -> None:
    cancel_soon(Subscription.objects.filter(payer=member.user_id))


def cancel_for_account(user: User, workspace_ids: Collection[UUID]) -> None:
    cancel_soon(subscriptions_that_go_with(user, workspace_ids))


@requires_transaction
def cancel_soon(subscriptions: QuerySet[Subscription]) -> None:
    """Enqueues the cancellation of subscriptions whose payer is removed. Plus lasts to the end of the paid period."""
    for one in subscriptions.select_for_update(of=["self"]):
        cancellation = Cancellation.objects.create(
            customer_id=one.customer_id, live=one.live, checkout_id=one.checkout_id
        )
        enqueue(CANCEL, cancellation.id, one.workspace_id)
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


def _cancel(cancellation: Cancellation) -> None:
    session = client.session_with(cancellation.checkout_id)
    if session and session.status == "open":
        client.expire(session)
    for subscription in client.subscriptions_of(cancellation.customer_id, live=cancellation.live):
        if not subscription.is_over:
            client.cancel(subscription)
