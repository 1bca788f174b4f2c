from django.db.models import Max

from apps.chats.daily_cap import use_chat_daily_quota
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.jobs.enqueue import enqueue_within
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.models import Correction, Skip, Source, Summary
from apps.memory.store import progress_of
from apps.memory.summaries import redo_from

# Edits bypass the message limits but cost model calls, so after this many in a day they are read with a delay.
READ_AT_ONCE_A_DAY = 20
LATER_SECONDS = 6 * 3600


def message_edited(chat: LockedChat, message: Message, old_text: str) -> None:
    """Brings memory and the summary in line with the message's new text."""
    Source.objects.filter(message=message).update(quote_start=None, quote_end=None)
    if message.withheld:
        return
    delay = 0 if use_chat_daily_quota(chat, "edit", a_day=READ_AT_ONCE_A_DAY) else LATER_SECONDS
    if Skip.objects.filter(message=message).update(retrying=True):
        enqueue_within(UPDATE_MEMORY, chat.id, chat.workspace_id, delay=delay)
    elif message.addressed and message.seq <= progress_of(chat).cursor:
        # After a second edit the first old text stays, because that is the one that memory has seen.
        values = {"workspace_id": chat.workspace_id, "chat": chat, "old_text": old_text}
        Correction.objects.get_or_create(message=message, defaults=values)
        enqueue_within(UPDATE_MEMORY, chat.id, chat.workspace_id, delay=delay)
    if message.seq > chat.dialog_start(message.thread) and _can_be_summarised_again(chat, message.thread, message.seq):
        redo_from(chat, message.seq, thread=message.thread, delay=delay)


def _can_be_summarised_again(chat: Chat, thread: str, seq: int) -> bool:
    """False if the summary covers expired messages up to `seq`, whose content a new summary would lose."""
    earlier = Summary.objects.filter(chat=chat, thread=thread, through_seq__lt=seq)
    start = max(earlier.aggregate(end=Max("through_seq", default=0))["end"], chat.dialog_start(thread))
    return not Message.objects.filter(chat=chat, thread=thread, seq__range=(start + 1, seq), expired=True).exists()
