"""A month's model calls."""

from datetime import date

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import PagingSerializer, WorkspaceView, route
from apps.billing.allowance import this_month
from apps.billing.models import DailyUsage, Usage
from apps.billing.reports import calls_in, month_from, usage_in

_TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
_SHARED = ("bot_id", "purpose", "model", "own_key", *_TOKENS, "cost")


def _cost() -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text="US dollars. Null if the model has no price.")


class MonthSerializer(PagingSerializer):
    month = serializers.CharField(required=False, help_text="Such as 2027-01. By default, this one.")

    def validate_month(self, text: str) -> date:
        if (month := month_from(text)) is None:
            raise serializers.ValidationError("Write the month as YEAR-MONTH, such as 2027-01.")
        return month


class DailyUsageSerializer(serializers.ModelSerializer[DailyUsage]):
    cost = _cost()

    class Meta:
        model = DailyUsage
        fields = ["day", "calls", *_SHARED]


class CallSerializer(serializers.ModelSerializer[Usage]):
    cost = _cost()

    class Meta:
        model = Usage
        fields = ["at", "chat_id", *_SHARED, "milliseconds", "failure"]


class MonthView(WorkspaceView):
    @property
    def month(self) -> date:
        month: date = self.query(MonthSerializer).get("month", this_month())
        return month


class Totals(MonthView):
    @route("List a month's usage by day, bot, purpose and model", query=MonthSerializer, lists=DailyUsageSerializer)
    def get(self, request: Request) -> Response:
        return self.page(usage_in(self.month), DailyUsageSerializer, by="id")


class Calls(MonthView):
    @route("List a month's model calls", query=MonthSerializer, lists=CallSerializer)
    def get(self, request: Request) -> Response:
        return self.page(calls_in(self.month), CallSerializer, by="at")
