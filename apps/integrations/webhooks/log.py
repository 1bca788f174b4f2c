"""A webhook's log: reading it, sending its events again, adding a test to it, and pruning it."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.accounts.roles import require
from apps.billing.entitlements import entitlements_of, require_plus
from apps.bots.causes import explain
from apps.core import standby
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.integrations.models.webhooks import KEPT_FOR, Delivery, Event, Webhook
from apps.integrations.webhooks.bodies import body_of
from apps.integrations.webhooks.posting import post
from apps.integrations.webhooks.setup import SEND

State = Delivery.State

PRUNED_AT_ONCE = 5000
UNDELIVERED = (State.WAITING, State.FAILED)


def log_of(webhook: Webhook, state: str = "") -> QuerySet[Delivery]:
    log = Delivery.objects.filter(webhook=webhook).order_by("-created_at")
    return log.filter(state=state) if state else log


def undelivered_of(webhook: Webhook) -> QuerySet[Delivery]:
    return log_of(webhook).filter(state__in=UNDELIVERED).exclude(type=Event.TEST)


def send_test(*, webhook: Webhook, by: Member) -> Delivery:
    """Sends at once, also to a webhook that is off. It is never retried, and does not count against the webhook."""
    _check_may_send(by)
    now = timezone.now()
    test = Delivery(workspace=by.workspace, webhook=webhook, type=Event.TEST, attempts=1, created_at=now, tried_at=now)
    answer = post(webhook, test, body_of(test) or b"")
    test.state, test.status, test.cause = State.FAILED if answer.cause else State.DELIVERED, answer.status, answer.cause
    test.save(force_insert=True)
    return test


def replay(*, webhook: Webhook, delivery: Delivery | None = None, by: Member) -> int:
    """Sends one event again, or else all that failed or wait. Returns how many."""
    _check_may_send(by)
    if not webhook.enabled:
        raise Refusal(_("Switch the webhook on first."), code="switched_off")
    if delivery and not delivery.can_be_replayed:
        raise Refusal(_("A test or a withdrawn event cannot be sent again."))
    return make_due(webhook, Delivery.objects.filter(id=delivery.id) if delivery else undelivered_of(webhook))


@transaction.atomic
def make_due(webhook: Webhook, deliveries: QuerySet[Delivery]) -> int:
    """Each starts its schedule anew."""
    now = timezone.now()
    Webhook.objects.filter(id=webhook.id).update(rests_until=now)
    count = deliveries.filter(webhook=webhook).update(state=State.WAITING, attempts=0, due_at=now)
    wake(webhook)
    return count


def wake(webhook: Webhook) -> None:
    """After the commit, or all chats would queue for the job's one row. `start_due` makes up for a crash in between."""
    transaction.on_commit(lambda: enqueue(SEND, webhook.id, webhook.workspace_id), robust=True)


def prune_log() -> None:
    old = Delivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).values("id")
    while Delivery.objects.filter(id__in=old[:PRUNED_AT_ONCE]).delete()[0] == PRUNED_AT_ONCE:
        pass
    Webhook.objects.filter(old_secret_until__lt=timezone.now()).update(old_secret="", old_secret_until=None)


def _check_may_send(by: Member) -> None:
    require(by, Member.Role.OWNER)
    require_plus(by.workspace)
    standby.require_live()
    if entitlements_of(by.workspace).suspended:
        raise Refusal(explain("limit_suspended"), code="suspended")
