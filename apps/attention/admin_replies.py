"""What an admin does from their own chat with the bot: replying to a notification, and pressing its buttons.

Both happen as the update arrives, so neither waits for a model or is stored in the admin's chat.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.attention.models import Notification
from apps.attention.notifying import Recipient, notify
from apps.attention.sending import fingerprint_of
from apps.attention.takeover import hand_back, store_answer, take_over
from apps.attention.wording import HAND_BACK, TAKE_OVER
from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.chats.intake import Address, Incoming
from apps.chats.locking import lock_chats
from apps.chats.models import Chat
from apps.core.database import requires_transaction

Kind = Notification.Kind

BUTTON_COMMANDS = (TAKE_OVER, HAND_BACK)
CLOCKS_DIFFER_BY = timedelta(minutes=10)


@requires_transaction
def take_reply(bot: Bot, said: Incoming) -> Incoming | None:
    """Passes an admin's reply on to the notification's chat. Returns any other message, to be stored."""
    if not (replied_to := _replied_to(bot, said)):
        return said
    if said.is_command:
        return replace(said, quote="", quote_of="", quote_author="", quoted=None)
    admin, chat_ids = admin_at(bot, said.address), {one.chat_id for one in replied_to}
    here = [Recipient(admin and admin.id, said.address.channel, said.address.external_id)]
    chats = lock_chats(_chats_of(bot).filter(id__in=filter(None, chat_ids))) if admin and len(chat_ids) == 1 else []
    if admin is None:
        notify(bot, Kind.NOT_ADMIN, here)
    elif not chats:
        notify(bot, Kind.NO_CHAT, here)
    elif said.attachment or not said.text:
        notify(bot, Kind.NOT_TEXT, here, chat=chats[0])
    else:
        if take_over(chats[0], admin):
            notify(bot, Kind.TAKEN, here, chat=chats[0])
        notify(bot, Kind.UNDELIVERED, here, chat=chats[0], message=store_answer(chats[0], said.text, admin))
    return None


@requires_transaction
def take_press(bot: Bot, where: Address, command: str) -> str:
    """Returns a few words for whoever pressed. A press can carry data that no button had."""
    admin, chats = admin_at(bot, where), []
    with suppress(ValueError):
        chats = lock_chats(_chats_of(bot).filter(id=UUID(command.partition(" ")[2]))) if admin else []
    if admin is None:
        return _("Only the bot's admin can do that.")
    if not chats or chats[0].is_import:
        return _("That chat has been erased.")
    if command.startswith(HAND_BACK):
        hand_back(chats[0])
        return _("The bot is answering.")
    if take_over(chats[0], admin):
        notify(bot, Kind.TAKEN, [Recipient(admin.id, where.channel, where.external_id)], chat=chats[0])
    return _("You have taken over.")


def _replied_to(bot: Bot, said: Incoming) -> list[Notification]:
    here, quoted = said.address, said.quoted
    if here.is_group or here.account or not (quoted and quoted.external_id and said.quote_of):
        return []
    theirs = Notification.objects.filter(bot=bot, channel=here.channel, external_id=here.external_id)
    # Message ids start again when the bot is connected to another account, so an id is unique only with its date.
    theirs = theirs.exclude(sent_at__lt=quoted.sent_at - CLOCKS_DIFFER_BY)
    return list(theirs.filter(Q(part_ids__contains=[said.quote_of]) | Q(fingerprint=fingerprint_of(said.quote))))


def admin_at(bot: Bot, where: Address) -> Member | None:
    if where.is_group or where.account:
        return None
    access = user_access_of(bot, where.channel, where.external_id)
    return access.member if access.is_admin and not access.blocked else None


def _chats_of(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot).select_related("bot")
