from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest

from apps.core.errors import Refusal
from apps.core.text import clean_text, one_line, without_tokens

View = TypeVar("View", bound=Callable[..., Any])

MEGABYTE = 1024 * 1024
USUAL_LIMIT = 20 * MEGABYTE
LONGEST_NAME = 200


class CappedUploadHandler(TemporaryFileUploadHandler):
    """Stops writing an upload at the limit. The file's `size` stays the true one, so that validation can reject it."""

    def __init__(self, request: HttpRequest | None = None, *, limit: int | None = None) -> None:
        super().__init__(request)
        self.limit = limit or _limit_for(request)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        if start < self.limit:
            super().receive_data_chunk(raw_data, start)


@dataclass(frozen=True)
class UploadLimit:
    largest: int
    files: int
    too_large: Callable[[], Refusal]


def takes_files_up_to(largest: int, *, files: int = 1, too_large: Callable[[], Refusal]) -> Callable[[View], View]:
    """Lets a view take uploads. The CSRF check reads the form before the view could choose an upload handler."""

    def marked(view: View) -> View:
        vars(view)["upload_limit"] = UploadLimit(largest, files, too_large)
        return view

    return marked


def limit_of(view: object) -> UploadLimit | None:
    return getattr(view, "upload_limit", None)


def _limit_for(request: HttpRequest | None) -> int:
    limit = limit_of(request and request.resolver_match and request.resolver_match.func)
    return limit.largest if limit else USUAL_LIMIT


def tidy_name(name: str) -> str:
    name = without_tokens(one_line(clean_text(name)))
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 21]}…{name[-20:]}"
