"""Which messages the next memory update reads."""

import itertools
from dataclasses import dataclass
from datetime import date

from apps.chats.dialog import dialog_of, leading
from apps.chats.models import Chat, Message
from apps.memory.models import Correction, Memory

MOST_MESSAGES = 20
MOST_TOKENS = 6000


@dataclass(frozen=True)
class Batch:
    """New messages from one local day, so that "today" means one thing; or a single correction."""

    messages: list[Message]
    day: date
    more: bool
    correction: Correction | None = None


def next_batch(chat: Chat, memory: Memory) -> Batch | None:
    def day_of(message: Message) -> date:
        return message.sent_at.astimezone(chat.bot.zone).date()

    corrections = Correction.objects.filter(chat=chat, message__withheld=False).select_related("message__person")
    if memory.cursor and (correction := corrections.order_by("id").first()):
        return Batch([correction.message], day_of(correction.message), more=True, correction=correction)

    limit = memory.batch_limit or MOST_MESSAGES
    answered = dialog_of(chat).filter(seq__gt=memory.cursor, seq__lte=chat.answered_seq, addressed=True)
    waiting = list(answered.exclude(text="").order_by("seq")[: limit + 1])
    if not waiting:
        return None
    day = day_of(waiting[0])
    messages = leading(list(itertools.takewhile(lambda m: day_of(m) == day, waiting[:limit])), MOST_TOKENS)
    return Batch(messages, day, more=len(messages) < len(waiting))
