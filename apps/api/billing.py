"""The plan, paying for it, and which bots stay active when there are too many."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, Role, WorkspaceView, route
from apps.api.workspace import OwnersView
from apps.billing.allowance import gauges_of
from apps.billing.entitlements import entitlements_of, models_for
from apps.billing.models import Plan, Subscription
from apps.billing.payments.cancelling import end_subscription
from apps.billing.payments.checkout import open_portal, start_checkout
from apps.bots.pausing import keep_bots, paused_bots


class SubscriptionSerializer(Plain):
    status = serializers.CharField(help_text="Stripe's word, such as `active` or `past_due`.")
    renews_at = serializers.DateTimeField(allow_null=True)
    ends_at = serializers.DateTimeField(allow_null=True, help_text="When it stops giving Plus.")
    payer = serializers.EmailField(source="payer.email", allow_null=True, help_text="Null once they have left.")


class GaugeSerializer(Plain):
    used = serializers.IntegerField()
    limit = serializers.IntegerField()
    forecast = serializers.IntegerField(help_text="The month's total at the present pace.")
    renews_on = serializers.DateField()


class BillingSerializer(Plain):
    plan = serializers.ChoiceField(Plan.values)
    basis = serializers.ChoiceField(["hand", "subscription", "first_account", "default"])
    until = serializers.DateTimeField(allow_null=True, help_text="When the basis ends, if that is known.")
    suspended = serializers.BooleanField()
    subscription = SubscriptionSerializer(allow_null=True)
    replies = GaugeSerializer()
    tokens = GaugeSerializer()
    bot_limit = serializers.IntegerField()
    paused_bots = serializers.ListField(child=serializers.UUIDField())
    models = serializers.ListField(child=serializers.CharField(), help_text="For a bot's `model`, the default first.")


class AddressSerializer(Plain):
    url = serializers.URLField(help_text="A page of Stripe's, to open in a browser.")


class KeptBotsSerializer(Plain):
    bots = serializers.ListField(child=serializers.UUIDField())


class Billing(WorkspaceView):
    @route("Read the plan, the subscription and this month's allowance", gives=BillingSerializer)
    def get(self, request: Request) -> Response:
        allowed = entitlements_of(self.member.workspace)
        about = {
            "subscription": Subscription.objects.exclude(status="").first(),
            "bot_limit": allowed.limits.bots,
            "paused_bots": sorted(paused_bots(self.member.workspace_id, allowed)),
            "models": models_for(allowed),
        }
        gauges = {gauge.name: gauge for gauge in gauges_of(allowed)}
        return Response(BillingSerializer({**vars(allowed), **about, **gauges}).data)


class Checkout(OwnersView):
    @route("Start paying for Plus (owners only)", gives=AddressSerializer)
    def post(self, request: Request) -> Response:
        return Response({"url": start_checkout(by=self.member, site=request.build_absolute_uri("/"))})


class Portal(WorkspaceView):
    writers = Role.VIEWER  # The payer may have any role.

    @route("Open the Customer Portal, to change the card or cancel (the payer only)", gives=AddressSerializer)
    def post(self, request: Request) -> Response:
        return Response({"url": open_portal(by=self.member, site=request.build_absolute_uri("/"))})


class Cancel(OwnersView):
    @route("End the subscription, whoever pays for it (owners only)")
    def post(self, request: Request) -> Response:
        end_subscription(by=self.member)
        return Response(status=204)


class KeptBots(OwnersView):
    @route("Choose the bots that go on while there are too many (owners only)", takes=KeptBotsSerializer)
    def put(self, request: Request) -> Response:
        keep_bots(by=self.member, bot_ids=self.valid(KeptBotsSerializer)["bots"])
        return Response(status=204)
