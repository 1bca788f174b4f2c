"""One action of a person, such as forwarding with a comment, arrives as several messages and gets one answer."""

from datetime import datetime, timedelta
from uuid import UUID

from apps.chats.locking import lock_chats, raise_epoch
from apps.chats.models import Chat, Message

MOMENT = timedelta(seconds=3)  # Between the messages' own times, which Telegram gives in whole seconds.
MOST_WAITING = 50


def join_action(chat_id: UUID, person_id: UUID | None, sent_at: datetime, *, addressed: bool) -> Message | None:
    """Returns the waiting message that a new one belongs with, and voids the answer that may be under way without it.

    Only the first waiting message counts for that, so a stream of forwards cannot put an answer off for long.
    """
    [chat] = lock_chats(Chat.objects.filter(id=chat_id))
    unanswered = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True)
    waiting = list(unanswered.order_by("seq")[:MOST_WAITING])
    theirs = (one for one in waiting if is_of_the_action(one, person_id, sent_at))
    # In a group, forwards that have joined a comment draw no further ones in.
    if (first := next((one for one in theirs if addressed or not one.forwarded), None)) is None:
        return None
    if first == waiting[0] and not first.over_cap:
        raise_epoch(chat)
    return first


def is_of_the_action(message: Message, person_id: UUID | None, sent_at: datetime) -> bool:
    is_theirs = message.kind == Message.Kind.DIALOG and message.person_id == person_id
    return is_theirs and abs(sent_at - message.sent_at) <= MOMENT


def action_of(messages: list[Message]) -> list[Message]:
    """The first message, and those after it that belong with it."""
    first, action = messages[0], []
    for message in messages:
        if not is_of_the_action(message, first.person_id, first.sent_at):
            break
        action.append(message)
    has_parts = any(one.forwarded or (one.media or {}).get("album") for one in action)
    return action if has_parts else [first]
