"""Telegram's side of linking a web chat: showing the code, and /unlink."""

from dataclasses import replace

from django.utils.translation import gettext_lazy as _

from apps.assistant.command_parsing import parse_command
from apps.assistant.notices import Notice
from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.chats.intake import TURN, Incoming, chats_at, receive
from apps.chats.link_codes import LIFE_IN_MINUTES, TOKEN, issue_code
from apps.chats.linked_threads import end_links
from apps.chats.locking import lock_chats
from apps.chats.models import Message
from apps.chats.outbox import store_outgoing
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.telegram.admission import admit, tell_without_storing
from apps.telegram.models import Connection

CODE = Notice(
    _(
        "Your code is %(code)s. Type it into the web chat in which you have just chosen to link Telegram. "
        "It works for %(minutes)d minutes.\n\n"
        "Never give it to anybody: whoever enters it can write as you, and learn all that I remember about you. "
        "If somebody sent you this link, do nothing."
    )
)
NOT_FOR_ADMINS = Notice(
    _("An admin's account cannot be linked to a web chat, since that would open the admin's rights to a browser.")
)
UNLINKED = Notice(_("No web chat is linked to this account any more. I still remember what you said there."))


@requires_transaction
def take_link_command(connection: Connection, said: Incoming) -> bool:
    """False for any other message. From an account without links, /unlink is ordinary text."""
    command = None if said.forwarded else parse_command(said.text)
    if command and command.name == "start" and said.is_command and TOKEN.fullmatch(command.argument):
        _show_code(connection, replace(said, text="/start"), command.argument)
        return True
    return bool(command and command.name == "unlink" and _is_private(said) and _unlink(connection.bot, said))


def _show_code(connection: Connection, said: Incoming, token: str) -> None:
    """The code is not stored as a message, where the workspace's members could read it."""
    bot, here = connection.bot, said.address
    if not admit(connection, said):
        return
    if not _is_private(said):
        receive(bot, said)
    elif user_access_of(bot, here.channel, here.external_id).member_id:
        tell_without_storing(connection, here, NOT_FOR_ADMINS(bot.language))
    else:
        code = issue_code(receive(bot, replace(said, addressed=False)), token)  # A greeting would bury the code.
        tell_without_storing(connection, here, CODE(bot.language, code=code, minutes=LIFE_IN_MINUTES))


def _unlink(bot: Bot, said: Incoming) -> bool:
    """It needs no access to the bot, since a lost browser must be shut out in any case."""
    for chat in lock_chats(chats_at(bot, said.address)):
        if end_links(chat):
            store_outgoing(chat, UNLINKED(bot.language), kind=Message.Kind.NOTICE, thread=said.address.thread)
            enqueue(TURN, chat.id, chat.workspace_id)
            return True
    return False


def _is_private(said: Incoming) -> bool:
    return not (said.address.is_group or said.address.account)
