"""A workspace's plan and subscription, and which bots stay active when it has too many."""

from contextlib import suppress
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from apps.billing.entitlements import entitlements_of
from apps.billing.models import IN_GOOD_STANDING, Subscription
from apps.billing.payments.cancelling import end_subscription
from apps.billing.payments.checkout import first_charge_for, obstacle_to_buying, open_portal, start_checkout
from apps.billing.payments.client import StripeIsDown
from apps.billing.payments.objects import OVER
from apps.billing.payments.offer import fetch_offer, known_offer, plus_is_for_sale
from apps.billing.payments.sync import may_call_stripe, sync
from apps.billing.sharing import split_of
from apps.bots.models import Bot
from apps.bots.pausing import keep_bots, paused_bots
from apps.dashboard.access import MemberRequest, Role, action, go_back, is_ours, page
from apps.dashboard.merging import MergingForm
from apps.dashboard.public import plan_limits

AFTER_CHECKOUT = "after_checkout"


class KeptBotsForm(MergingForm, forms.Form):
    def __init__(self, data: QueryDict | None, request: MemberRequest) -> None:
        self.paused = paused_bots(request.member.workspace_id, request.entitlements)
        bots = Bot.objects.order_by("created_at").values_list("id", "name")
        super().__init__(data, initial={"bots": [one for one, _name in bots if one not in self.paused]})
        self.fields["bots"] = forms.TypedMultipleChoiceField(choices=bots, coerce=UUID, required=False)


@page
def billing(request: MemberRequest) -> HttpResponse:
    trouble = ""
    try:
        _refresh(request)
    except StripeIsDown as error:
        trouble = error.detail
    allowed, back = request.entitlements, request.GET.get("next", "")
    context = {
        "tab": "billing",
        "subscription": Subscription.objects.select_related("payer").exclude(status="").first(),
        "is_running": allowed.status not in OVER,
        "owes": allowed.status in ("past_due", "unpaid", "incomplete", "paused"),
        "first_charge": first_charge_for(allowed),
        "trouble": trouble,
        "trouble_is_shown": trouble in map(str, messages.get_messages(request)),
        "offer": known_offer(ask=False),
        "obstacle": obstacle_to_buying(allowed),
        "back": back if is_ours(request, back) else "",
        "split": split_of(request.member.workspace, allowed),
        "kept_form": KeptBotsForm(None, request),
    }
    return render(request, "dashboard/workspace/billing.html", context | plan_limits())


@page
def upgrade(request: MemberRequest) -> HttpResponse:
    """Redirect to the billing page, for links that are made without knowing the workspace."""
    return _back(request)


@action(Role.OWNER)
def checkout(request: MemberRequest) -> HttpResponse:
    url = start_checkout(by=request.member, site=request.build_absolute_uri("/"))
    if address := request.POST.get("next"):
        request.session[AFTER_CHECKOUT] = address
    return redirect(url)


@page
def checkout_return(request: MemberRequest) -> HttpResponseBase:
    """Where Stripe Checkout returns to. Anyone can open this URL, so the plan is read from Stripe."""
    with suppress(StripeIsDown):
        _refresh(request)
    if request.entitlements.status not in IN_GOOD_STANDING:
        messages.warning(request, _("Stripe has not confirmed a payment yet. Plus starts as soon as it does."))
        return _back(request)
    if not request.entitlements.memory:  # The plan was set by hand, which the billing page explains.
        return _back(request)
    messages.success(request, _("Thank you! Plus is on, and your bots remember from the next message."))
    address = request.session.pop(AFTER_CHECKOUT, "")
    return go_back(request, address) if address else _back(request)


@action(Role.VIEWER)
def portal(request: MemberRequest) -> HttpResponse:
    return redirect(open_portal(by=request.member, site=request.build_absolute_uri("/")))


@action(Role.OWNER)
def cancel(request: MemberRequest) -> HttpResponse:
    end_subscription(by=request.member)
    messages.success(request, _("The subscription is ended, and nobody will be charged for it again."))
    return _back(request)


@action(Role.OWNER)
def choose_bots(request: MemberRequest) -> HttpResponse:
    if (form := KeptBotsForm(request.POST, request)).is_valid():
        keep_bots(by=request.member, bot_ids=form.cleaned_data["bots"])
        room = len(form.cleaned_data["bots"]) < request.entitlements.limits.bots
        messages.success(request, _("Saved. The oldest bots take the places that are left.") if room else _("Saved."))
    else:
        messages.error(request, _("One of these bots does not exist in this workspace."))
    return _back(request)


def _refresh(request: MemberRequest) -> None:
    """Sync the subscription from Stripe, since a user may return from Stripe before its webhook arrives."""
    if not (settings.STRIPE_SECRET_KEY and may_call_stripe(request.member.workspace_id)):
        return
    if subscription := Subscription.objects.first():
        sync(subscription)
        request.entitlements = entitlements_of(request.member.workspace)
    if plus_is_for_sale() and not obstacle_to_buying(request.entitlements):
        fetch_offer()


def _back(request: MemberRequest) -> HttpResponse:
    return redirect("billing", request.member.workspace_id)
