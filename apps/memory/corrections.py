from apps.chats.models import Chat, Message
from apps.core.jobs.enqueue import enqueue
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.models import Correction, Skip
from apps.memory.store import progress_of
from apps.memory.summaries import redo_from


def message_edited(chat: Chat, message: Message, old_text: str) -> None:
    """Call with the chat locked. Brings memory and the summary in line with the message's new text."""
    if message.withheld:
        return
    if Skip.objects.filter(message=message).update(retrying=True):
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
    elif message.addressed and message.seq <= progress_of(chat).cursor:
        # After a second edit the first old text stays, because that is the one that memory has seen.
        values = {"workspace_id": chat.workspace_id, "chat": chat, "old_text": old_text}
        Correction.objects.get_or_create(message=message, defaults=values)
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
    if message.seq > chat.dialog_seq:
        redo_from(chat, message.seq)
