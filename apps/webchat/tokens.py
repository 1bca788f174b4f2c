"""Telling who a visitor is: by a random token that their browser made, or by a JWT that the owner's site signed."""

import re
import time

import jwt
from django.utils.translation import gettext as _

from apps.core.encryption import digest_of
from apps.core.errors import Refusal
from apps.core.text import clean_text, one_line, shorten
from apps.webchat.models import WebChat
from apps.webchat.visitors import ANONYMOUS, SIGNED, Visitor

LONGEST_LIFE_SECONDS = 24 * 3600
CLOCK_ERROR_SECONDS = 60
LONGEST_ID = 200
LONGEST_NAME = 100


class NotIdentified(Refusal):
    code = "bad_token"


def visitor_behind(web_chat: WebChat, token: str) -> Visitor:
    """A signature that fails never falls back to an anonymous visitor, whose chat would be somebody else's."""
    if "." in token:
        return _signed(web_chat, token)
    if web_chat.signed_only:
        raise NotIdentified(_("Sign in on the site to use this chat."), code="sign_in")
    if not re.fullmatch(r"[0-9a-f]{64}", token):
        raise NotIdentified("X-Visitor must hold 64 random hexadecimal digits, or a signed token.")
    # Members see the id, so it is a digest, with which they cannot write in the visitor's name.
    return Visitor(web_chat.bot, ANONYMOUS + digest_of(f"{web_chat.bot_id} {token}")[:24])


def _signed(web_chat: WebChat, token: str) -> Visitor:
    if not web_chat.secret:
        raise _bad_signature("The bot has no signing secret.")
    try:
        claims = jwt.decode(
            token,
            web_chat.secret,
            algorithms=["HS256"],
            leeway=CLOCK_ERROR_SECONDS,
            # Many sites' ids are numbers, and the secret is this bot's own, so an audience would add nothing.
            options={"require": ["sub", "exp"], "verify_sub": False, "verify_aud": False},
        )
    except jwt.ExpiredSignatureError:
        raise NotIdentified(_("Your sign-in has expired. Reload the page."), code="expired") from None
    except (jwt.InvalidTokenError, OverflowError, TypeError) as error:
        raise _bad_signature(clean_text(str(error))) from None
    if int(claims["exp"]) > time.time() + LONGEST_LIFE_SECONDS + CLOCK_ERROR_SECONDS:
        raise _bad_signature("exp must be in seconds, and at most 24 hours ahead.")
    user_id, name = str(claims["sub"]), claims.get("name")
    if type(claims["sub"]) not in (str, int) or not (0 < len(user_id) <= LONGEST_ID and user_id.isprintable()):
        raise _bad_signature(f"sub must be a whole number, or 1 to {LONGEST_ID} printable characters.")
    name = shorten(one_line(clean_text(name)), LONGEST_NAME) if isinstance(name, str) else ""
    return Visitor(web_chat.bot, SIGNED + user_id, name)


def _bad_signature(reason: str) -> NotIdentified:
    """The reason is for the site's programmer, and so is not translated."""
    return NotIdentified(_("The site could not sign you in to this chat. (%(reason)s)") % {"reason": reason})
