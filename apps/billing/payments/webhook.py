from django.core.exceptions import RequestDataTooBig
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from django_scopes import scopes_disabled

from apps.billing.apps import SYNC
from apps.billing.models import StripeEvent, Subscription
from apps.billing.payments.client import BadEvent, verified_event
from apps.billing.payments.objects import Event
from apps.core.jobs.enqueue import enqueue


@csrf_exempt
@require_POST
def stripe_webhook_view(request: HttpRequest) -> HttpResponse:
    try:
        store_event(verified_event(request.body, request.headers.get("Stripe-Signature", "")))
    except RequestDataTooBig:
        return HttpResponse("The body is over the limit of 1 MB.", "text/plain", 413)
    except BadEvent as error:
        return HttpResponse(str(error), "text/plain", 400)
    return HttpResponse("", "text/plain")


@transaction.atomic
def store_event(event: Event) -> None:
    """Stores the event together with a job that fetches its customer's subscription, or neither."""
    _, new = StripeEvent.objects.get_or_create(
        id=event.id, defaults={"kind": event.type, "customer_id": event.customer_id}
    )
    with scopes_disabled():
        ours = Subscription.objects.filter(customer_id=event.customer_id).values_list("workspace", flat=True)
        if new and (workspace_id := ours.first()):
            enqueue(SYNC, workspace_id, workspace_id)
