"""Checking the JSON Schema of a tool's arguments, and arguments against it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, FormatChecker, SchemaError
from jsonschema.validators import extend
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable

from apps.core.errors import Refusal
from apps.core.text import shorten
from apps.integrations.models.tools import UserDetail
from apps.integrations.tools import patterns
from apps.llm.calls import Json

LARGEST_SCHEMA = 16_000
MOST_SUBSCHEMAS = 1000  # Each takes CPU time to check.
MOST_STEPS = 20_000

_KEYWORDS = {**Draft202012Validator.VALIDATORS, "pattern": patterns.mismatches}
_STEPS_OF_A_PATTERN = 100
_FORMATS = ("date", "email", "uuid")
_SUBSCHEMA = re.compile(r"{|true|false")
_LARGEST_EXACT_FLOAT = 2**53


def count_subschemas(schema: Json) -> int:
    """Never too few, since it also counts what only looks like one."""
    return len(_SUBSCHEMA.findall(json.dumps(schema)))


def check_schema(schema: Any, filled: Any = None) -> None:
    """Raises Refusal unless this describes an object of arguments, and `filled` names details of the user."""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise Refusal(_('The parameters must be a JSON Schema with "type": "object".'), field="parameters")
    if len(json.dumps(schema, ensure_ascii=False)) > LARGEST_SCHEMA:
        raise Refusal(_("The parameters' description is over 16,000 characters long."), field="parameters")
    if count_subschemas(schema) > MOST_SUBSCHEMAS:
        raise Refusal(_("The parameters' description has over 1,000 parts."), field="parameters")
    try:
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except (SchemaError, RecursionError) as error:
        fault = shorten(getattr(error, "message", ""), 200)
        raise Refusal(_("This is not a valid JSON Schema: %s") % fault, field="parameters") from None
    if any(not target.startswith("#") for target in _values_of(schema, "$ref", "$dynamicRef")):
        raise Refusal(_("A $ref may point only inside the schema."), field="parameters")
    if filled and not (isinstance(filled, dict) and all(one in UserDetail.values for one in filled.values())):
        raise Refusal(_("An argument can be filled with one of: %s.") % ", ".join(UserDetail.values), field="filled")


def check_patterns(schema: Json) -> None:
    for pattern in _values_of(schema, "pattern"):
        if not patterns.compiled(pattern):
            fault = _(
                "The pattern %s cannot be checked. Write a short, valid one, with no look-around or back reference."
            )
            raise Refusal(fault % shorten(pattern, 100), field="parameters")


def for_the_model(schema: Json, filled: Mapping[str, str]) -> Json:
    """The schema without the arguments that code fills in."""
    shown = {key: value for key, value in schema.items() if key not in ("$schema", "title", "required")}
    shown["properties"] = {name: one for name, one in schema.get("properties", {}).items() if name not in filled}
    required = [name for name in schema.get("required", ()) if name not in filled]
    return shown | ({"required": required} if required else {})


def checked(schema: Json, given: Json) -> Json:
    """The arguments, if the schema allows them. Raises Refusal with words for the model."""
    known = schema["properties"]
    if not schema.get("additionalProperties") and (unknown := [name for name in given if name not in known]):
        raise Refusal(shorten(f"Wrong arguments. There is no {', '.join(unknown)}.", 1000))
    # Many models fill in every argument, and leave empty those that they do not mean.
    given = {name: value for name, value in given.items() if value not in (None, "") or name in _required(schema)}
    given = {name: _as_due(value, types_of(schema, name)) for name, value in given.items()}
    try:
        json.dumps(given, allow_nan=False)
        faults = [f"{'.'.join(map(str, one.path))}: {one.message}" for one in _validator(schema).iter_errors(given)]
    except ValueError:
        faults = ["A number is not finite"]
    except (Unresolvable, RecursionError, OverflowError):
        faults = ["The tool's schema cannot be applied"]
    if faults:
        raise Refusal(shorten(f"Wrong arguments. {'; '.join(one.removeprefix(': ') for one in faults)}.", 1000))
    return given


def with_filled(schema: Json, arguments: Json, filled: Mapping[str, str], user: Mapping[str, str]) -> Json:
    def typed(name: str, value: str) -> str | int:
        types = types_of(schema, name)
        is_number = "string" not in types and types & {"integer", "number"}
        return int(value) if is_number and value.isascii() and value.isdigit() and str(int(value)) == value else value

    return arguments | {name: typed(name, user[detail]) for name, detail in filled.items()}


def types_of(schema: Json, name: str) -> set[str]:
    """The types that an argument may have besides null, also through unions and references. Empty if none is named."""
    found, seen, left = set[str](), set[int](), [schema.get("properties", {}).get(name)]
    while left:
        if isinstance(one := left.pop(), dict) and id(one) not in seen:
            seen.add(id(one))
            found.update(kind for kind in _as_list(one.get("type")) if isinstance(kind, str))
            left += [inner for key in ("anyOf", "oneOf", "allOf") for inner in _as_list(one.get(key))]
            left.append(_target_of(one["$ref"], schema) if isinstance(one.get("$ref"), str) else None)
    return found - {"null"}


def _target_of(reference: str, schema: Json) -> Any:
    try:
        return Registry().resolver_with_root(Specification.OPAQUE.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, TypeError, ValueError):
        return None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _required(schema: Json) -> list[str]:
    return list(schema.get("required", ()))


def _as_due(value: Any, types: set[str]) -> Any:
    """Models give an order's number as a number, whatever the schema says. As 1042.0 it would name no order."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
        value = int(value)
    return str(value) if type(value) is int and types == {"string"} else value


def _validator(schema: Json) -> Any:
    """One that fetches nothing, and gives up on a schema whose references or nesting multiply its work."""
    steps = 0

    def counted(keyword: str) -> Any:
        def follow(validator: Any, value: Any, *rest: Any) -> Any:
            nonlocal steps
            steps += len(value) if keyword.endswith("Of") and isinstance(value, list) else 1
            steps += _STEPS_OF_A_PATTERN * (keyword == "pattern")
            if steps > MOST_STEPS:
                raise RecursionError
            return _KEYWORDS[keyword](validator, value, *rest)

        return follow

    formats = FormatChecker(_FORMATS)
    kind = extend(Draft202012Validator, {one: counted(one) for one in _KEYWORDS})  # type: ignore[no-untyped-call]
    return kind(_without(schema, "$schema", "patternProperties"), registry=Registry(), format_checker=formats)


def _without(value: Any, *keys: str) -> Any:
    """A nested "$schema" would bring back the library's own validator, and other keywords read "patternProperties"."""
    if isinstance(value, list):
        return [_without(one, *keys) for one in value]
    if not isinstance(value, dict):
        return value
    dropped = (*keys, "additionalProperties") if "patternProperties" in value else keys
    return {key: _without(one, *keys) for key, one in value.items() if key not in dropped}


def _values_of(value: Any, *keys: str) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (one for key, one in value.items() if key in keys and isinstance(one, str))
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _values_of(inner, *keys)
