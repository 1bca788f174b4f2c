"""Keeps a form from acting twice.

Django masks the CSRF token anew for each page, so the token tells which page a form was sent from. The same values
from the same page are a double click or a reload. From a newer page they are either Back or meant, so the user decides.
"""

import functools
import hashlib
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.files import File
from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from apps.core.encryption import Undecryptable, decrypt, encrypt
from apps.core.models import Submission
from apps.core.shares import ShareUsedUp
from apps.core.submissions import claim, finish

TOKEN, AGAIN, BUTTON, CONFIRMED = "csrfmiddlewaretoken", "once_more", "is_button", "confirmed"
# A form with one of these says what it started from, or only keeps a draft, so from a newer page it does no harm.
_HARMLESS = {"seen", "version", "page", "every"}
_LEADS_TO = "remembot.leads_to"  # A key of the WSGI environment.


def acts_once(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """A view has acted if it redirects within the site with no error to show, or if it calls `mark_done`."""

    @functools.wraps(view)
    def entry(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not (request.method == "POST" and request.user.is_authenticated and (page := _page_of(request))):
            return view(request, **arguments)
        if on_purpose := AGAIN in request.POST:
            _unseal(request)
        submission = _submission(request, page)
        if earlier := claim(submission, on_purpose=on_purpose):
            return _answer_repeat(request, earlier, from_the_same_page=earlier.key == submission.key)
        older_messages = len(messages.get_messages(request))
        try:
            response = view(request, **arguments)
        except (Http404, ShareUsedUp):
            submission.delete()
            raise
        except Exception:
            finish(submission, Submission.State.CRASHED)
            raise
        if led_to := _led_to(request, response, older_messages):
            finish(submission, Submission.State.DONE, led_to)
        else:
            submission.delete()
        return response

    return entry


def mark_done(request: HttpRequest, leads_to: str = "") -> None:
    """For a view that acts and then renders a page, such as one that shows a new secret."""
    request.META[_LEADS_TO] = leads_to or request.path


def _page_of(request: HttpRequest) -> str:
    """An htmx form stays on its page and may send the same text again, so app.js numbers what it sends."""
    token = request.POST.get(TOKEN, "")
    if "HX-Request" in request.headers:
        return f"{token} {number}" if (number := request.headers.get("X-Submission")) else ""
    return token


def _submission(request: HttpRequest, page: str) -> Submission:
    values = sorted((name, given) for name, given in request.POST.lists() if name not in (TOKEN, CONFIRMED))
    files = [(name, file.name, _checksum(file)) for name, given in request.FILES.lists() for file in given]
    content = _digest(str(request.user.pk), request.path, request.GET.get("starter"), values, files)
    is_harmless = "HX-Request" in request.headers or any(name.split("-")[-1] in _HARMLESS for name in request.POST)
    return Submission(
        key=_digest(content, page),
        content=None if is_harmless else content,
        user=_digest(str(request.user.pk)),
        is_button=BUTTON in request.POST,
    )


def _checksum(file: "File[Any]") -> str:
    checksum = hashlib.sha256()
    for chunk in file.chunks():
        checksum.update(chunk)
    file.seek(0)
    return checksum.hexdigest()


def _digest(*parts: object) -> str:
    return salted_hmac(__name__, json.dumps(parts), algorithm="sha256").hexdigest()


def _led_to(request: HttpRequest, response: HttpResponseBase, older_messages: int) -> str:
    """Where a repeat is to lead, or "" if the view has not acted."""
    if _LEADS_TO in request.META:
        return str(request.META[_LEADS_TO])
    address = urlsplit(response.get("Location", ""))
    if "HX-Request" in request.headers:
        led_to = request.path if response.status_code == 200 else ""
    elif address.netloc:  # Either the referring page, whose query may hold a name, or Stripe, whose links are secret.
        led_to = address.path if address.netloc == request.get_host() else ""
    else:
        led_to = address.geturl()
    return "" if not led_to or _says_only_errors(request, older_messages) else led_to


def _says_only_errors(request: HttpRequest, older_messages: int) -> bool:
    said = list(messages.get_messages(request))
    for message in said:  # Reading them has used them up.
        messages.add_message(request, message.level, message.message, message.extra_tags or "")
    return {message.level for message in said[older_messages:]} == {messages.ERROR}


def _answer_repeat(request: HttpRequest, earlier: Submission, *, from_the_same_page: bool) -> HttpResponseBase:
    is_done, is_htmx = earlier.state == Submission.State.DONE, "HX-Request" in request.headers
    if is_done and (from_the_same_page or is_htmx):
        messages.info(request, _("This was already done, so it was not done again."))
        return HttpResponseClientRefresh() if is_htmx else redirect(earlier.led_to)
    if is_htmx:
        messages.warning(request, _("This may have been done already"))
        return HttpResponseClientRefresh()
    values = request.POST.copy()
    values.pop(TOKEN)
    # Encrypted, since a form may hold a password or a key.
    sealed = encrypt(json.dumps({"values": values.urlencode(), "referer": request.META.get("HTTP_REFERER", "")}))
    context = {"earlier": earlier, "is_done": is_done, "sealed": sealed, "files": list(request.FILES)}
    response = render(request, "dashboard/repeat.html", context)
    add_never_cache_headers(response)
    return response


def _unseal(request: HttpRequest) -> None:
    """Makes the request of “Do it again” look like the one that was held back."""
    try:
        held = json.loads(decrypt(request.POST[AGAIN]))
        request.POST, request.META["HTTP_REFERER"] = QueryDict(held["values"]), held["referer"]
    except (Undecryptable, ValueError, KeyError, TypeError):
        raise BadRequest("The form to send again is damaged.") from None
