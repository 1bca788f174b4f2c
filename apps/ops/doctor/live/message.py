"""A message to the Telegram chat that the operator names, rendered and sent as a reply is."""

from django.core.management import CommandError

from apps.chats import channels
from apps.chats.models import Chat, Message
from apps.core import standby
from apps.ops.doctor.findings import Finding, failure, ok, skipped
from apps.ops.doctor.live.trial import Trial, settled
from apps.telegram.channel import TelegramChannel
from apps.telegram.client import BadToken, TelegramFailure
from apps.telegram.models import Connection

AREA = "Telegram"
TEXT = "This is a test from `remembot doctor --live`. It needs no answer."


def message_trial(username: str, chat_id: int | None) -> Trial:
    if chat_id is None:
        return settled(skipped(AREA, "No message is sent. Name a bot and a chat of yours with --bot and --chat."))
    if standby.is_on():
        return settled(skipped(AREA, "A copy on standby sends nothing. Run this again after `remembot go_live`."))
    connections = Connection.objects.filter(bot__deleted=False).select_related("bot", "workspace")
    if (connection := connections.filter(username__iexact=username.removeprefix("@")).first()) is None:
        raise CommandError(f"No connected bot has the username {username}. Make one in the web admin, with its token.")
    effect = f"Send one message to the Telegram chat {chat_id}, as @{connection.username} of {connection.workspace}."
    return Trial([effect], lambda: [_send(connection, chat_id)])


def _send(connection: Connection, chat_id: int) -> Finding:
    chat = Chat(workspace=connection.workspace, bot=connection.bot, channel="telegram", external_id=str(chat_id))
    channel, bot = TelegramChannel(chat), f"@{connection.username}"
    try:
        for part in channel.split(Message(chat=chat, role=Message.Role.ASSISTANT, text=TEXT)):
            channel.send(part)
    except TelegramFailure as error:
        trouble, fix = _explained(error, bot)
        return failure(AREA, f"{bot}, chat {chat_id}: {trouble}", fix)
    return ok(AREA, f"{bot} has sent a message to the chat {chat_id}. See that it has arrived.")


def _explained(error: Exception, bot: str) -> tuple[str, str]:
    open_it = f"Open {bot} in Telegram and press Start, or add it to the group."
    match error:
        case BadToken():
            return "the token is refused.", "Get a new one from @BotFather, and paste it into the bot's Settings."
        case channels.ReaderLeft():
            return "the bot may not write there.", open_it
        case channels.ChatMoved(external_id=moved_to):
            return "the group has become a supergroup.", f"Run this again with --chat {moved_to}."
        case channels.SlowDown(seconds=seconds):
            return "Telegram asks the bot to slow down.", f"Run this again in {seconds:.0f} seconds."
        case channels.Undeliverable(detail=detail):
            return f"Telegram says: {detail}", f"{open_it} The chat's id is then on its page in the web admin."
        case channels.Unconfirmed():
            return "it was sent, but Telegram did not confirm it.", "Look in the chat. Check the network and any proxy."
    return "Telegram cannot be reached.", "Check the network, HTTPS_PROXY or ALL_PROXY, and TELEGRAM_API_URL."
