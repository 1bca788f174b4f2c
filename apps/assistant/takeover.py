"""A member answering in the bot's place."""

from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.chats.intake import TURN
from apps.chats.locking import locked, raise_epoch
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_outgoing
from apps.core import standby
from apps.core.errors import Conflict, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.text import without_tokens
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY


def set_paused(*, chat: Chat, paused: bool) -> None:
    """Pausing drops a reply that is being written. On handing back, the bot answers what is still unanswered."""
    if chat.is_import:
        raise Refusal(_("An imported chat is only a history. Nobody can be answered in it."), code="imported")
    with locked(chat) as locked_chat:
        if chat.paused != paused:
            chat.paused = paused
            chat.save(update_fields=["paused"])
            raise_epoch(locked_chat)
            enqueue(TURN, chat.id, chat.workspace_id)


def answer_as_person(*, chat: Chat, text: str, by: Member) -> Message:
    """Store an operator's message. It answers all waiting messages, and stays in the dialog that the model sees."""
    if chat.channel_type.factory:
        standby.require_live()
    with locked(chat) as locked_chat:
        if not chat.paused:
            raise Refusal(_("The bot is answering in this chat. Take it over first."), code="not_paused")
        waiting = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True)
        if waiting.filter(kind=Message.Kind.COMMAND).exists():  # Moving answered_seq past a command would skip it.
            raise Conflict(_("A command in this chat is still running. Send your message again in a moment."))
        chat.answered_seq = chat.last_seq
        message = store_outgoing(locked_chat, without_tokens(text), operator=by.id)
        for kind in (TURN, UPDATE_MEMORY, SUMMARISE):
            enqueue(kind, chat.id, chat.workspace_id)
    return message
