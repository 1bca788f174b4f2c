"""A group that becomes a supergroup gets a new id, and must keep its history."""

from django.db import transaction
from django.db.models import F, Q

from apps.bots.models import Bot
from apps.chats.intake import TURN
from apps.chats.models import Chat, Message
from apps.core.database import purge, relations_to
from apps.core.jobs.enqueue import enqueue


@transaction.atomic
def move_chat(bot: Bot, channel: str, old_id: str, new_id: str) -> None:
    """Gives the chat its new id, merging any chat already stored under that id. Safe to repeat at any time."""
    found = Chat.objects.filter(bot=bot, channel=channel, external_id__in=[old_id, new_id], topic="", is_group=True)
    chats = list(found.select_for_update().order_by("created_at"))
    if not any(chat.external_id == old_id for chat in chats):
        return
    chat, *later = chats
    for other in later:
        append_chat(chat, other)
        purge(Chat.objects.filter(id=other.id))  # Its memory and summary are rebuilt from the messages.
    chat.external_id = new_id
    chat.save()
    enqueue(TURN, chat.id, chat.workspace_id)


def append_chat(chat: Chat, other: Chat) -> None:
    """Moves `other`'s messages to the end of `chat`. The caller saves `chat`, and deletes `other`."""
    shift = chat.last_seq
    Message.objects.filter(chat=other).update(chat=chat, seq=F("seq") + shift, answers_seq=F("answers_seq") + shift)
    for relation in relations_to(Chat):
        model = relation.related_model
        if moves := getattr(model, "moves_with_its_chat", False):  # True, or a Q that selects the rows to move.
            model.objects.filter(Q() if moves is True else moves, chat=other).update(chat=chat)
    chat.last_seq += other.last_seq
    chat.epoch += 1
    chat.paused, chat.opted_out = chat.paused or other.paused, chat.opted_out or other.opted_out
    chat.time_zone = chat.time_zone or other.time_zone
    if other.counted_seq:  # Leaving a few messages out of the activity is better than counting some twice.
        chat.counted_seq = other.counted_seq + shift
    if other.answered_seq:
        # `answered_seq` is about to pass this chat's unanswered messages, so they get new seqs at the end.
        unanswered = Message.objects.filter(chat=chat, addressed=True, seq__gt=chat.answered_seq, seq__lte=shift)
        for message in unanswered.order_by("seq"):
            chat.last_seq = message.seq = chat.last_seq + 1
            message.save(update_fields=["seq"])
        chat.answered_seq = other.answered_seq + shift
