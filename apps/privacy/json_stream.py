"""JSON that is written as it is read from the database."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

INDENT = "  "

_encode = DjangoJSONEncoder(ensure_ascii=False, indent=INDENT).encode


def json_pieces(value: Any, margin: str = "\n") -> Iterator[str]:
    """What `json.dumps` gives with an indent, except that an iterator is an array. Lists may hold no iterators."""
    if isinstance(value, Iterator):
        brackets, items = "[]", (("", item) for item in value)
    elif isinstance(value, Mapping) and any(isinstance(item, Iterator) for item in value.values()):
        brackets, items = "{}", ((f"{_encode(key)}: ", item) for key, item in value.items())
    else:
        yield _encode(value).replace("\n", margin)
        return
    is_empty = True
    for key, item in items:
        yield f"{brackets[0] if is_empty else ','}{margin}{INDENT}{key}"
        yield from json_pieces(item, margin + INDENT)
        is_empty = False
    yield brackets if is_empty else margin + brackets[1]
