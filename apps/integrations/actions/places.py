"""Putting values into the {places} of an address or a body, so that they stay values."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode, urlsplit

from apps.core.errors import Refusal

PLACE = re.compile(r"\{([\w.-]+)\}")


def places_in(template: Any) -> set[str]:
    if isinstance(template, str):
        return set(PLACE.findall(template))
    inner = template.values() if isinstance(template, dict) else template if isinstance(template, list) else ()
    return {place for one in inner for place in places_in(one)}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_query(values: Mapping[str, Any]) -> str:
    """A list repeats its name, as in a web form."""
    pairs = [(name, one) for name, value in values.items() for one in (value if isinstance(value, list) else [value])]
    return urlencode([(name, as_text(one)) for name, one in pairs], quote_via=quote)


def filled_address(template: str, values: Mapping[str, Any], more: Mapping[str, Any]) -> str:
    """`more` is added to the query. A pair of the query whose value was not given is left out. Raises Refusal."""

    def filled(part: str) -> str:
        return PLACE.sub(lambda place: quote(as_text(values[place[1]]), safe=""), part)

    parts, segments = urlsplit(template), []
    for segment in parts.path.split("/"):
        for name in places_in(segment):
            # Each of these would lead to another page, such as the list of everybody's orders.
            if as_text(values.get(name, "")).strip(". /\\") == "":
                raise Refusal(f"Wrong arguments. {name} needs a value.")
        segments.append(filled(segment))
    pairs = [pair for pair in parts.query.split("&") if pair]
    fixed = {unquote_plus(pair.partition("=")[0]) for pair in pairs}
    query = [filled(pair) for pair in pairs if places_in(pair) <= values.keys()]
    query.append(as_query({name: value for name, value in more.items() if name not in fixed}))
    return parts._replace(path="/".join(segments), query="&".join(filter(None, query)), fragment="").geturl()


def filled_body(template: Any, values: Mapping[str, Any]) -> Any:
    """A text that is just one place takes the value with its type, and is left out if none was given."""

    def is_left_out(one: Any) -> bool:
        return isinstance(one, str) and bool(PLACE.fullmatch(one)) and one[1:-1] not in values

    if isinstance(template, dict):
        return {key: filled_body(one, values) for key, one in template.items() if not is_left_out(one)}
    if isinstance(template, list):
        return [filled_body(one, values) for one in template if not is_left_out(one)]
    if not isinstance(template, str):
        return template
    if whole := PLACE.fullmatch(template):
        return values[whole[1]]
    return PLACE.sub(lambda place: as_text(values.get(place[1], "")), template)
