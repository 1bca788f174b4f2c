from datetime import datetime

from apps.bots.models import Bot
from apps.cards.erasure import read_again
from apps.chats.intake import Incoming, chats_at
from apps.chats.locking import lock_chats, raise_epoch
from apps.chats.media import media_of
from apps.chats.models import Message
from apps.core.database import requires_transaction
from apps.memory.corrections import message_edited
from apps.search.indexing import reindex


@requires_transaction
def apply_edit(bot: Bot, edit: Incoming, edited_at: datetime) -> None:
    """Update an edited message. An edit is not answered, never runs a command, and never restores erased text."""
    if (chat := next(iter(lock_chats(chats_at(bot, edit.address))), None)) is None:
        return
    # A group that becomes a supergroup restarts its message ids, so only the id with the date is unique.
    same = Message.objects.filter(chat=chat, external_id=edit.external_id, sent_at=edit.sent_at)
    message = same.filter(role=Message.Role.USER, kind=Message.Kind.DIALOG, expired=False).order_by("-seq").first()
    if message is None or message.text == edit.text or (message.edited_at and message.edited_at > edited_at):
        return
    if (media := media_of(message)) and media.kind == "sound":  # The text is a transcript, which an edit cannot change.
        return
    if "location" in (edit.attachment, message.attachment):
        # A live location moves every few seconds. The next reply sees where it is, and nothing is redone for it.
        same.filter(id=message.id, attachment=edit.attachment).update(text=edit.text, edited_at=edited_at)
        return
    old_text, message.text, message.edited_at = message.text, edit.text, edited_at
    message.save(update_fields=["text", "edited_at"])
    for quoting in Message.objects.filter(chat=chat, seq__gt=message.seq, quote_of=message.external_id):
        if quoting.quote not in message.text:
            whole = old_text and quoting.quote.endswith(old_text)
            quoting.quote = quoting.quote.removesuffix(old_text) + message.text if whole else ""
            quoting.save(update_fields=["quote"])
    if message.addressed:  # Otherwise edits to unrelated chatter in a busy group would keep discarding the bot's reply.
        raise_epoch(chat)
    reindex(chat, message)
    read_again(chat, message)
    message_edited(chat, message, old_text)
