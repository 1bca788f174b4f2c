import json
import math
from collections.abc import Mapping
from typing import IO, Any

from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import APIException, ParseError
from rest_framework.parsers import BaseParser

from apps.core.text import DEEPEST_NESTING, clean_json


class BodyTooLarge(APIException):
    status_code = 413
    default_code = "too_large"
    default_detail = "The body is over the limit of 1 MB."


class JsonParser(BaseParser):
    """Parses JSON within the size limit, and passes on only what Postgres can store."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        assert parser_context
        try:
            body = parser_context["request"].body  # Django checks Content-Length before it reads the body.
        except RequestDataTooBig:
            raise BodyTooLarge from None
        try:
            return clean_json(json.loads(body, parse_float=_finite, parse_constant=_finite))
        except RecursionError:
            raise ParseError(f"The JSON is nested too deeply. The limit is {DEEPEST_NESTING} levels.") from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON in UTF-8: {error}") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number
