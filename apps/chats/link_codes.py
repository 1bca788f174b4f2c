"""Proving that a private chat and a user of another channel are one person.

Anybody can be sent a link and open it, so that alone links nothing. It only makes the bot show a code in the private
chat, which works for the one user whom the link's token stands for.
"""

import re
import secrets
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from apps.bots.models import Bot
from apps.chats.models import LinkCode, Message
from apps.core.database import requires_transaction

TOKEN = re.compile(r"link-[0-9a-f]{32}")
DIGITS = 6
LIFE_IN_MINUTES = 10
MOST_TRIES = 5


def token_for(bot: Bot, channel: str, external_id: str) -> str:
    return f"link-{salted_hmac('link token', f'{bot.id} {channel} {external_id}', algorithm='sha256').hexdigest()[:32]}"


@requires_transaction
def issue_code(opening: Message, token: str) -> str:
    """The code for the sender of the message that opened the link. Opening it again gives the same while it works."""
    if shown := _working(token).filter(chat=opening.chat_id).first():
        return str(shown.code)
    code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
    values = {"workspace_id": opening.workspace_id, "person_id": opening.person_id, "token": token, "code": code}
    fresh = {"wrong_tries": 0, "expires_at": timezone.now() + timedelta(minutes=LIFE_IN_MINUTES)}
    LinkCode.objects.update_or_create(chat_id=opening.chat_id, defaults=values | fresh)
    return code


@requires_transaction
def try_code(token: str, typed: str) -> LinkCode | None:
    """The code that was typed, if it works. Otherwise the try counts against every code for this token."""
    digits, codes = re.sub(r"[\s-]", "", typed), list(_working(token))
    if found := next((one for one in codes if constant_time_compare(one.code, digits)), None):
        return found
    _working(token).update(wrong_tries=F("wrong_tries") + 1)
    return None


def prune_codes() -> None:
    LinkCode.objects.filter(expires_at__lte=timezone.now()).delete()


def _working(token: str) -> QuerySet[LinkCode]:
    return LinkCode.objects.filter(token=token, wrong_tries__lt=MOST_TRIES, expires_at__gt=timezone.now())
