"""After an upgrade, memory reads only the last messages that were sent on the Free plan. A rebuild reads them all."""

from django.db.models import QuerySet

from apps.chats.models import Chat, Message
from apps.memory.batches import readable
from apps.memory.models import Memory

CAUGHT_UP_MESSAGES = 40


def record_plan_change(chat: Chat, seq: int, *, with_memory: bool) -> None:
    """Records the seq at which the chat entered or left the Free plan. Each turn calls this with its first seq."""
    on_free = chat.free_from is not None and chat.free_to is None
    if on_free == with_memory:
        chat.free_from, chat.free_to = (chat.free_from, seq - 1) if with_memory else (seq, None)
        Chat.objects.filter(id=chat.id).update(free_from=chat.free_from, free_to=chat.free_to)


def is_backlog(chat: Chat, seq: int) -> bool:
    """Whether the message is no news to memory: it was imported, or sent before the chat last left the Free plan."""
    return chat.free_from is not None and (chat.free_to is None or seq <= chat.free_to)


def missed_on_free(chat: Chat, memory: Memory) -> QuerySet[Message]:
    """The messages sent on the Free plan that memory has not read, latest first."""
    last = chat.answered_seq if chat.free_to is None else chat.free_to
    if chat.free_from is None or last <= memory.cursor:
        return Message.objects.filter(chat=chat).none()
    return readable(chat).filter(seq__gt=memory.cursor, seq__range=(chat.free_from, last)).order_by("-seq")


def skip_free_plan_backlog(chat: Chat, memory: Memory) -> list[int]:
    """Moves the cursor past old Free-plan messages. If earlier ones are still unread, returns the seq to stop at."""
    if chat.free_from is None:
        return []
    too_old = list(missed_on_free(chat, memory).values_list("seq", flat=True)[CAUGHT_UP_MESSAGES:][:1])
    if not (too_old and chat.free_from):
        return []
    if readable(chat).filter(seq__gt=memory.cursor, seq__lt=chat.free_from).exists():
        return [chat.free_from - 1]
    memory.cursor = too_old[0]
    return []
