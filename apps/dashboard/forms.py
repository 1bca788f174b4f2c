"""What every form of the web admin shares."""

import re
from uuid import UUID

from django import forms
from django.http import HttpRequest, QueryDict

from apps.core.errors import Refusal
from apps.core.text import clean_text


def cleaned(given: QueryDict) -> QueryDict:
    """A copy with its text cleaned. Browsers send CRLF, which would count as two characters against a limit."""
    copy = given.copy()
    for name, values in given.lists():
        copy.setlist(name, [clean_text(str(value)) for value in values])
    return copy


def posted(request: HttpRequest) -> QueryDict | None:
    return cleaned(request.POST) if request.method == "POST" else None


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    beside = refusal.field in form.fields and not form[refusal.field].is_hidden
    form.add_error(refusal.field if beside else None, refusal.detail)


def number_from(given: QueryDict, name: str) -> int | None:
    """A number from a link or a hidden input, or None if it is missing or malformed."""
    text = given.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def id_from(given: QueryDict, name: str) -> UUID | None:
    try:
        return UUID(given.get(name, ""))
    except ValueError:
        return None


def ids_from(given: QueryDict, name: str) -> list[UUID]:
    return [
        UUID(text) for text in given.getlist(name) if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text)
    ]


def numbers_from(given: QueryDict, name: str) -> list[int]:
    """The numbers of the ticked boxes, ignoring malformed ones."""
    return [int(text) for text in given.getlist(name) if re.fullmatch(r"-?[0-9]{1,18}", text)]
