"""Finds what a request holds that its route would not use. Left unnoticed, a misspelt filter selects everybody."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Any

from django.http import QueryDict
from drf_spectacular.drainage import get_override
from rest_framework import serializers

Shape = type[serializers.Serializer[Any]]
Fields = Mapping[str, Any]
Problems = dict[str, list[str]]

MOST_NAMED = 100
LONGEST_NAME = 100


@dataclass(frozen=True)
class Contract:
    """What one method of a view has declared."""

    takes: Shape | None
    gives: Any
    lists: Shape | None
    query: Shape | None
    reads: Shape | None


@dataclass(frozen=True)
class Route:
    method: str
    own: Contract
    get: Contract | None  # Of the same address.

    @classmethod
    def of(cls, view: object, method: str) -> "Route | None":
        own, get = (getattr(getattr(view, name, None), "contract", None) for name in (method.lower(), "get"))
        return cls(method, own, get) if own else None

    def in_query(self, given: QueryDict) -> Problems:
        known = [*_fields_of(self.own.query), *(("cursor", "limit") if self.own.lists else ())]
        unknown = (name for name in given if name not in (*known, "format"))  # The framework reads `format`.
        problems = ((name, "Unknown query parameter." + self._hint_in_query(name, known)) for name in unknown)
        return _named(problems) | _repeated(given)

    def in_body(self, given: Any, taken: Fields) -> Problems:
        if not isinstance(given, Mapping) or not given:
            return {}
        if isinstance(given, QueryDict):  # A form is never an object that was read.
            return _named(_unknown_in(given, taken, [])) | _repeated(given)
        readable = [_fields_of(shape) for shape in self._read_shapes]
        is_whole = any(fields and fields.keys() <= given.keys() for fields in readable)
        changes_something = any(name in given for name in _writable(taken))
        tolerated = readable if is_whole or (self.writes_an_object and changes_something) else []
        problems = _named(_unknown_in(given, taken, tolerated))
        for name in problems.keys() & {name for fields in readable for name in fields}:
            problems[name] = ["This route does not set this field."]
        for name in problems.keys() & _fields_of(self.own.query).keys():
            problems[name] = ["It goes in the query, not in the body."]
        return problems

    @property
    def writes_an_object(self) -> bool:
        """Otherwise it is an action, where a field of the answer would pass for an option: `chats` for a rebuild."""
        adds_to_a_list = self.get and self.get.lists
        return bool(self.own.takes and (self.method != "POST" or self.own.reads or adds_to_a_list))

    @property
    def ignored(self) -> list[str]:
        """The names that an object which was read has, and which the route does not set."""
        writable = _writable(_fields_of(self.own.takes))
        return sorted({name for shape in self._read_shapes for name in _fields_of(shape)} - {*writable})

    @property
    def _read_shapes(self) -> list[Any]:
        if self.own is self.get:
            return []
        if self.own.reads or not self.get:
            return [self.own.reads or self.own.gives]
        # An action on a list concerns all of it, so it must not seem to take one of its rows.
        return [self.own.gives, self.get.gives, self.get.lists if self.own.takes else None]

    def _hint_in_query(self, name: str, known: Sequence[str]) -> str:
        return " It goes in the body." if name in _fields_of(self.own.takes) else _closest(name, known)


def _unknown_in(given: Fields, taken: Fields, readable: Sequence[Fields], path: str = "") -> Iterator[tuple[str, str]]:
    for name, value in given.items():
        if name not in taken:
            if not any(name in fields for fields in readable):
                yield path + name, "Unknown field." + _hint(name, taken)
        elif not taken[name].read_only and (inner := _fields_of(taken[name])):
            inner_readable = [_fields_of(fields.get(name)) for fields in readable]
            for place, one in _objects_in(value, taken[name], path + name):
                yield from _unknown_in(one, inner, inner_readable, f"{place}.")


def _objects_in(value: Any, field: Any, path: str) -> Iterator[tuple[str, Fields]]:
    """A value of the wrong type is passed over, since its field refuses it."""
    if isinstance(field, serializers.Serializer):
        if isinstance(value, dict):
            yield path, value
    elif isinstance(value, list | dict) and hasattr(field, "child"):
        for key, one in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _objects_in(one, field.child, f"{path}[{key}]")


def _fields_of(shape: Any) -> Fields:
    """The fields of an object, or of each object in a list. Empty for a plain value or a free-form object."""
    if isinstance(shape, type) and issubclass(shape, serializers.BaseSerializer):
        shape = shape()
    if isinstance(shape, serializers.SerializerMethodField):
        return _fields_of(get_override(getattr(shape.parent, shape.method_name or ""), "field"))
    if isinstance(shape, serializers.Serializer):
        return shape.fields
    return _fields_of(shape.child) if hasattr(shape, "child") else {}


def _writable(fields: Fields) -> list[str]:
    return [name for name, field in fields.items() if not field.read_only]


def _hint(name: str, taken: Fields) -> str:
    for outer in (writable := _writable(taken)):
        if name in _fields_of(taken[outer]):
            return f" It goes inside `{outer}`."
    return _closest(name, writable)


def _closest(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name[:LONGEST_NAME].lower(), known, n=1, cutoff=0.7)
    return f" Did you mean `{close[0]}`?" if close else ""


def _repeated(given: QueryDict) -> Problems:
    return _named((name, "Give it once.") for name, values in given.lists() if len(set(values)) > 1)


def _named(problems: Iterator[tuple[str, str]]) -> Problems:
    return {name[:LONGEST_NAME]: [problem] for name, problem in islice(problems, MOST_NAMED)}
