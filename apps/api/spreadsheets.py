"""What the routes that give a CSV file share."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request

from apps.api.base import Plain, WorkspaceView

CSV = {(200, "text/csv"): OpenApiTypes.STR}


class DelimiterSerializer(Plain):
    delimiter = serializers.ChoiceField(["comma", "semicolon"], default="comma")

    def validate_delimiter(self, name: str) -> str:
        return "," if name == "comma" else ";"


class CsvView(WorkspaceView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Otherwise DRF would refuse `Accept: text/csv`.
        return super().perform_content_negotiation(request, force=True)
