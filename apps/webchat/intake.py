"""Storing what a visitor writes or presses. A message that is refused leaves no row."""

import re
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from apps.assistant import notices
from apps.assistant.command_parsing import commands_in, parse_command
from apps.assistant.menu import spelled_out
from apps.bots.access import user_access_of
from apps.bots.links import CODE, invite_links, redeem
from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.chats import buttons
from apps.chats.audience import admits
from apps.chats.intake import Incoming, chats_at, receive
from apps.chats.locking import LockedChat, lock_chats
from apps.chats.models import IdempotencyKey, Message, Person
from apps.core.errors import Conflict, Forbidden
from apps.core.text import without_tokens
from apps.webchat import linking
from apps.webchat.caps import CapReached, count_forgetting, count_message
from apps.webchat.models import WebChat
from apps.webchat.visitors import Visitor, place_of

LONGEST_MESSAGE = 4096

# A link's code is a secret, even if it was cut short, so it is never kept as where a chat came from.
_PARAMETER = re.compile(r"(?!.*(?:admin|join)-)[\w-]{1,64}", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Sent:
    """A text, or else a press of the button at `position` under the message `under`."""

    key: str  # The browser's own, the same each time that it resends this.
    text: str = ""
    under: UUID | None = None
    position: int = 0
    start: str = ""  # The parameter of the link that opened the page.


def take(*, web_chat: WebChat, visitor: Visitor, network: str, sent: Sent) -> None:
    try:
        with transaction.atomic():
            _store_once(web_chat, visitor, network, sent)
    except CapReached as reached:
        report(web_chat.bot, Problem.Area.WEB_CHAT, reached.code)
        raise


def _store_once(web_chat: WebChat, visitor: Visitor, network: str, sent: Sent) -> None:
    """Lock order is the visitor, the chat, then the counts, so that nobody holds the bot's count while waiting."""
    bot, key = web_chat.bot, visitor.stored_key(sent.key)
    linking.hold(visitor)
    if IdempotencyKey.objects.filter(bot=bot, key=key).exists():
        return
    address, sender = place_of(visitor)
    chat = next(iter(lock_chats(chats_at(bot, address).select_related("bot"))), None)
    if chat and address.thread and _is_about_to_be_erased(chat):
        raise Conflict(_("This chat is being erased. Send your message again in a moment."))
    pressed = _message_with_button(chat, address.thread, sent) if sent.under else None
    incoming = Incoming(address, sender, without_tokens(sent.text))
    if pressed:
        label, command = pressed.buttons[sent.position]
        incoming = replace(incoming, text=command or label, is_command=bool(command))
    else:
        incoming = _as_written(bot, incoming, sent.start)
    _admit(web_chat, visitor, network, incoming, is_taken_over=bool(chat and chat.paused))
    message = buttons.press(chat, pressed, sent.position, incoming) if chat and pressed else receive(bot, incoming)
    IdempotencyKey.objects.create(workspace_id=bot.workspace_id, bot=bot, key=key, message=message)


def _is_about_to_be_erased(chat: LockedChat) -> bool:
    """An erasure ends the chat's links, so a browser would never get the answer to what it wrote meanwhile."""
    waiting = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, kind=Message.Kind.COMMAND, addressed=True)
    return any(command.erases_all for command in commands_in(waiting))


def _message_with_button(chat: LockedChat | None, thread: str, sent: Sent) -> Message:
    message = Message.objects.filter(chat=chat, thread=thread, id__in=[sent.under]).first() if chat else None
    if message is None or message.role != Message.Role.ASSISTANT or sent.position >= len(message.buttons or ()):
        raise buttons.ButtonGone
    return message


def _as_written(bot: Bot, incoming: Incoming, start: str) -> Incoming:
    command = parse_command(incoming.text)
    incoming = replace(incoming, is_command=bool(command and command.is_run_by_code))
    if command and command.name == "start":
        incoming, start = replace(incoming, text="/start"), command.argument or start
    return spelled_out(bot, _follow_link(bot, incoming, start))


def _follow_link(bot: Bot, incoming: Incoming, start: str) -> Incoming:
    """Only an invite is redeemed. A token in a browser's storage is too weak a proof to make somebody an admin."""
    if _PARAMETER.fullmatch(start):
        return replace(incoming, came_from=start, start_parameter=start)
    if not CODE.fullmatch(start):
        return incoming
    assert incoming.sender
    who = (incoming.address.channel, incoming.sender.external_id)
    if (invite := invite_links(bot).filter(code=start).first()) and redeem(bot, start, *who):
        return replace(incoming, came_from=invite.name)
    if not admits(bot, user_access_of(bot, *who)):
        raise Forbidden(notices.DEAD_LINK(bot.language), code="dead_link")
    return incoming


def _admit(web_chat: WebChat, visitor: Visitor, network: str, incoming: Incoming, *, is_taken_over: bool) -> None:
    """Whoever is known may erase their data, whatever their access and the caps."""
    assert incoming.sender
    bot, who = web_chat.bot, {"channel": incoming.address.channel, "external_id": incoming.sender.external_id}
    command = parse_command(incoming.text) if incoming.is_command else None
    forgets = command and command.name == "forget" and Person.objects.filter(bot=bot, **who).exists()
    if forgets and command and command.erases_all:
        return
    if not admits(bot, user_access := user_access_of(bot, **who)):
        if user_access.blocked or bot.access == Bot.Access.ADMINS:
            raise Forbidden(_("You cannot write in this chat."))
        raise Forbidden(_("This bot is private. Ask its owner for an invite link."))
    if not (forgets and count_forgetting(visitor)):
        needs_the_model = not (incoming.is_command or is_taken_over)
        count_message(web_chat, visitor, network, needs_the_model=needs_the_model)
