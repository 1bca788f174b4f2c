"""Going through very many messages quickly."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from django.db.models import QuerySet

from apps.chats.models import Message
from apps.core.paging import pages


class _Line:
    """Reads as a message does, but takes a fraction of the time that Django needs to make one."""

    Kind, Role = Message.Kind, Message.Role
    content, position, external_ids = Message.content, Message.position, Message.external_ids
    is_trigger, is_fixed_text = Message.is_trigger, Message.is_fixed_text

    def __init__(self, columns: Iterable[tuple[str, Any]]) -> None:
        self.__dict__ = dict(columns)


def pages_of_lines(messages: QuerySet[Message], *columns: str) -> Iterator[list[Message]]:
    """One chat's messages in order. They have only their seq and these columns, and cannot be saved."""
    names = ("seq", *columns)
    for page in pages(messages.values_list(*names, named=True), "seq"):
        yield cast(list[Message], [_Line(zip(names, row, strict=True)) for row in page])
