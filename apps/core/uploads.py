from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest

from apps.core.text import clean_text, one_line, without_tokens

MEGABYTE = 1024 * 1024
USUAL_LIMIT = 20 * MEGABYTE
LONGEST_NAME = 200


class CappedUploadHandler(TemporaryFileUploadHandler):
    """Writes no more of a file than the limit. Its `size` is still the true one, for the refusal to go by."""

    def __init__(self, request: HttpRequest | None = None, *, limit: int = USUAL_LIMIT) -> None:
        super().__init__(request)
        self.limit = limit

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        if start < self.limit:
            super().receive_data_chunk(raw_data, start)


def tidy_name(name: str) -> str:
    name = without_tokens(one_line(clean_text(name)))
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 21]}…{name[-20:]}"
