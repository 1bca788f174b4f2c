"""The browser's side of a link."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.assistant.notices import Notice
from apps.bots.access import user_access_of
from apps.chats.audience import is_shut_out
from apps.chats.intake import TURN, Address, Sender
from apps.chats.link_codes import token_for, try_code
from apps.chats.linked_threads import end_links, new_thread, own_thread
from apps.chats.locking import LockedChat, lock_chats
from apps.chats.models import Chat, LinkCode, LinkedThread, Message, Person
from apps.chats.outbox import store_outgoing
from apps.core import standby
from apps.core.database import fetch, requires_transaction
from apps.core.errors import Conflict, Forbidden, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.telegram.models import Connection
from apps.webchat.apps import WEB
from apps.webchat.linking.joining import join_chats

if TYPE_CHECKING:
    from apps.webchat.visitors import Visitor

LINKED = Notice(
    gettext_lazy(
        "A web chat is now linked to this account, and I remember you in both. "
        "If that was not you, or you lose the device, send /unlink."
    )
)


@dataclass(frozen=True)
class State:
    is_linked: bool = False
    account: str = ""  # The name of the linked account.
    url: str = ""  # What the visitor opens to get a code. Empty once linked, and for a bot that is not in Telegram.


def state_of(visitor: Visitor) -> State:
    if link := _links(visitor).select_related("person").first():
        return State(is_linked=True, account=link.person.name)
    username = Connection.objects.filter(bot=visitor.bot).values_list("username", flat=True).first()
    return State(url=f"https://t.me/{username}?start={_token(visitor)}" if username else "")


def linked_place(visitor: Visitor) -> tuple[Address, Sender] | None:
    if (link := _links(visitor).select_related("chat", "person").first()) is None:
        return None
    chat, person = link.chat, link.person
    address = Address(chat.channel, chat.external_id, title=chat.title, thread=link.thread)
    return address, Sender(person.external_id, person.name, person.username)


@requires_transaction
def hold(visitor: Visitor) -> None:
    """Keeps the visitor's place from changing until the transaction ends. Call it before locking any chat."""
    _lock_visitor(visitor)
    _lock_linked_chat(visitor)


def finish(*, visitor: Visitor, code: str) -> None:
    standby.require_live()
    with transaction.atomic():
        _lock_visitor(visitor)
        if _links(visitor).exists():
            return
        shown = try_code(_token(visitor), code)
        is_linked = shown is not None and _link(visitor, shown)
    if not is_linked:  # Raised after the commit, so that the try is counted.
        raise Refusal(_("This code is wrong or has expired. Open Telegram again to get one."), field="code")


@transaction.atomic
def unlink(*, visitor: Visitor) -> None:
    """What was said stays with the Telegram account, and the visitor starts with an empty chat."""
    for chat in _lock_linked_chat(visitor):
        end_links(chat, channel=WEB, external_id=visitor.external_id)


def _link(visitor: Visitor, shown: LinkCode) -> bool:
    """False if the code has gone meanwhile, as with an erasure."""
    bot, as_a_visitor = visitor.bot, Q(channel=WEB, external_id=visitor.external_id)
    both = Chat.objects.filter(Q(id=shown.chat_id) | as_a_visitor, bot=bot).select_related("bot").order_by("id")
    chats = {chat.id: chat for chat in lock_chats(both, to_delete=True)}
    if not LinkCode.objects.filter(chat=shown.chat_id, token=shown.token).delete()[0]:
        return False
    home = chats.pop(shown.chat_id)
    _check(visitor, home, both)
    if visitor.is_signed:  # An action must know which of the site's users it is run for.
        end_links(home, channel=WEB, external_id__startswith=visitor.external_id.split(":")[0])
    thread, in_telegram = new_thread(WEB), own_thread(home.last_thread)
    who = {"person": shown.person, "channel": WEB, "external_id": visitor.external_id}
    LinkedThread.objects.create(workspace_id=bot.workspace_id, bot=bot, chat=home, thread=thread, **who)
    for web_chat in chats.values():
        join_chats(home, web_chat, thread=thread, person=shown.person)
    Person.objects.filter(as_a_visitor, bot=bot).delete()
    store_outgoing(home, LINKED(bot.language), kind=Message.Kind.NOTICE, thread=in_telegram)
    enqueue(TURN, home.id, home.workspace_id)
    return True


def _check(visitor: Visitor, home: Chat, both: QuerySet[Chat]) -> None:
    is_a_members = user_access_of(home.bot, home.channel, home.external_id).member_id
    if is_a_members or is_shut_out(home) or user_access_of(home.bot, WEB, visitor.external_id).blocked:
        raise Forbidden(_("This chat cannot be linked to that Telegram account."))
    # A /forget that was meant for one of the chats would reach both.
    commands = Message.objects.filter(chat__in=both, kind=Message.Kind.COMMAND, addressed=True)
    if commands.filter(seq__gt=F("chat__answered_seq")).exists():
        raise Conflict(_("A command is still running. Enter the code again in a moment."))


def _links(visitor: Visitor) -> QuerySet[LinkedThread]:
    return LinkedThread.objects.filter(bot=visitor.bot, channel=WEB, external_id=visitor.external_id)


def _token(visitor: Visitor) -> str:
    return token_for(visitor.bot, WEB, visitor.external_id)


def _lock_visitor(visitor: Visitor) -> None:
    """An advisory lock, since a visitor who has not written has no row."""
    fetch("SELECT pg_advisory_xact_lock(hashtextextended(%(token)s, 0))", {"token": _token(visitor)})


def _lock_linked_chat(visitor: Visitor) -> list[LockedChat]:
    return lock_chats(Chat.objects.filter(id__in=_links(visitor).values("chat")))
