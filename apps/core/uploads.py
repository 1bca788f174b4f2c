from collections.abc import Callable
from typing import Any, TypeVar

from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest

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


def takes_files_up_to(limit: int) -> Callable[[View], View]:
    """Sets a view's upload limit. The CSRF check reads the form before the view could choose an upload handler."""

    def marked(view: View) -> View:
        vars(view)["largest_file"] = limit
        return view

    return marked


def _limit_for(request: HttpRequest | None) -> int:
    view = request and request.resolver_match and request.resolver_match.func
    limit = getattr(view, "largest_file", None)
    return int(limit) if limit and request and request.user.is_authenticated else USUAL_LIMIT


def tidy_name(name: str) -> str:
    name = without_tokens(one_line(clean_text(name)))
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 21]}…{name[-20:]}"
