"""An owner's changes to a bot's web chat."""

import re
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.bots.access import lock_bot
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss
from apps.core.errors import Refusal
from apps.core.text import shorten
from apps.webchat.models import WebChat

MOST_SITES = 20
CAPS = ("visitor_cap", "address_cap", "bot_cap", "allowance_cap")
EDITABLE = ("enabled", "sites", "signed_only", *CAPS)

_HOST = re.compile(r"(?=.{1,100}$)[a-z0-9-]+(\.[a-z0-9-]+)*")
_USUAL_PORTS = {"http": 80, "https": 443}


def web_chat_of(bot: Bot) -> WebChat:
    """The stored row, or an unsaved one that is switched off."""
    return WebChat.objects.filter(bot=bot).first() or WebChat(workspace_id=bot.workspace_id, bot=bot)


def address_of(bot: Bot, request: HttpRequest) -> str:
    path = reverse("web-chat-page", args=[bot.id])
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)


def snippet_for(address: str) -> str:
    return f'<script src="{address}widget.js" async></script>'


@transaction.atomic
def edit_web_chat(*, bot: Bot, changes: Mapping[str, Any]) -> WebChat:
    web_chat = web_chat_of(lock_bot(bot))
    for name, value in changes.items():
        if name in CAPS and value != getattr(web_chat, name):
            dismiss(bot, Problem.Area.WEB_CHAT, f"web_{name}")
        setattr(web_chat, name, _origins(value) if name == "sites" else value)
    if web_chat.signed_only and not web_chat.secret:
        detail = _("A chat for signed-in users only needs a signing secret, or nobody could write.")
        raise Refusal(detail, field="signed_only")
    web_chat.save()
    return web_chat


def replace_secret(*, bot: Bot) -> str:
    """Whatever the former secret signed stops working at once. The users keep their chats."""
    secret = secrets.token_hex(32)
    edit_web_chat(bot=bot, changes={"secret": secret})
    return secret


def remove_secret(*, bot: Bot) -> None:
    edit_web_chat(bot=bot, changes={"secret": ""})


def _origins(addresses: Iterable[str]) -> list[str]:
    origins = list(dict.fromkeys(_origin_of(address.strip()) for address in addresses))
    if len(origins) > MOST_SITES:
        raise Refusal(_("List at most %(most)d sites.") % {"most": MOST_SITES}, field="sites")
    return origins


def _origin_of(address: str) -> str:
    """As a browser writes it. It goes into a header, so nothing but a scheme, a host and a port may pass."""
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"https://{address}")
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme in _USUAL_PORTS and _HOST.fullmatch(host) and parts.username is None:
            port = "" if parts.port in (None, _USUAL_PORTS[parts.scheme]) else f":{parts.port}"
            return f"{parts.scheme}://{host}{port}"
    detail = _("“%(address)s” is not a site's address. Write it like https://example.com, without a *.")
    raise Refusal(detail % {"address": shorten(address, 60)}, field="sites")
