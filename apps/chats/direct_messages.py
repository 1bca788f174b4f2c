"""What a Telegram channel's admins write in a subscriber's direct messages."""

from uuid import UUID

from apps.bots.models import Bot
from apps.chats.intake import Incoming, chats_at
from apps.chats.locking import lock_chats
from apps.chats.models import Message
from apps.chats.outbox import outgoing
from apps.chats.signals import message_written
from apps.core.database import requires_transaction

# Their messages are stored as an operator's. They write in the channel's name, so this stands in for a member's id.
CHANNEL_ADMINS = UUID(int=0)


@requires_transaction
def note_admins_message(bot: Bot, said: Incoming) -> None:
    """Adds it to the subscriber's chat, if there is one. It answers what waits only if the chat is taken over."""
    for chat in lock_chats(chats_at(bot, said.address)):
        waiting = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True)
        if not (waiting.filter(kind=Message.Kind.COMMAND) if chat.paused else waiting).exists():
            chat.answered_seq = chat.last_seq
        message = outgoing(chat, said.text, operator=CHANNEL_ADMINS, attachment=said.attachment, sent_at=said.sent_at)
        message.external_id, message.part_ids = said.external_id, [said.external_id]
        message.delivery = Message.Delivery.SENT
        message.save()
        chat.save(update_fields=["last_seq", "answered_seq"])
        message_written.send(Message, chat=chat, message=message)
