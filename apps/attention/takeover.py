"""A member answering in the bot's place."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.attention.models import Item, Notification, Takeover
from apps.attention.notifying import Recipient, admins_of, mailed_owners, notify
from apps.chats.intake import NO_REPLY, TURN
from apps.chats.locking import LockedChat, locked, raise_epoch
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_outgoing
from apps.core import standby
from apps.core.errors import Conflict, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.text import without_tokens
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY

MAIL_AFTER = timedelta(minutes=5)  # A member who has the chat open answers sooner, and needs no email.


def set_paused(*, chat: Chat, paused: bool) -> None:
    if chat.is_import:
        raise Refusal(_("An imported chat is only a history. Nobody can be answered in it."), code="imported")
    with locked(chat) as locked_chat:
        (take_over if paused else hand_back)(locked_chat)


def take_over(chat: LockedChat, admin: Member | None = None) -> bool:
    """Drops a reply that is being written. Returns whether anything changed.

    An `admin` does it from their own chat with the bot, and from then on gets this chat's messages alone.
    """
    was_paused, takeover = chat.paused, takeover_of(chat)
    has_changed = not was_paused or bool(admin and takeover.admin_id != admin.id)
    if not was_paused:
        takeover.admin, takeover.told_seq = None, chat.answered_seq
        _switch(chat)
    takeover.admin = admin or takeover.admin
    takeover.active_at, takeover.reminded = timezone.now(), False
    takeover.save()
    return has_changed


def hand_back(chat: LockedChat) -> None:
    """The bot answers what is still unanswered. A call for a person is done if a member has answered it."""
    Takeover.objects.filter(chat=chat).delete()
    if chat.paused:
        _switch(chat)
        answers = Message.objects.filter(chat=chat, seq__gt=OuterRef("message__seq"), operator__isnull=False)
        calls = Item.objects.filter(Exists(answers), chat=chat, kind=Item.Kind.HANDOFF, done_at=None)
        calls.update(done_at=timezone.now())


def takeover_of(chat: LockedChat) -> Takeover:
    """An unsaved one for a chat that has none, as one that was paused by merging two."""
    new = Takeover(workspace_id=chat.workspace_id, chat=chat, told_seq=chat.answered_seq)
    return Takeover.objects.filter(chat=chat).first() or new


def answer_as_person(*, chat: Chat, text: str, by: Member) -> Message:
    if chat.channel_type.factory:
        standby.require_live()
    with locked(chat) as locked_chat:
        if not chat.paused:
            raise Refusal(_("The bot is answering in this chat. Take it over first."), code="not_paused")
        if _running_command(locked_chat):
            raise Conflict(_("A command in this chat is still running. Send your message again in a moment."))
        take_over(locked_chat)
        return store_answer(locked_chat, text, by)


def store_answer(chat: LockedChat, text: str, by: Member) -> Message:
    """Stores an operator's message. It answers all waiting messages, and stays in the dialog that the model sees."""
    chat.answered_seq = command - 1 if (command := _running_command(chat)) else chat.last_seq
    message = store_outgoing(chat, without_tokens(text), operator=by.id)
    for kind in (TURN, UPDATE_MEMORY, SUMMARISE):
        enqueue(kind, chat.id, chat.workspace_id)
    return message


def pass_on_messages(chat: Chat) -> None:
    """Sends the admins what has been written in a paused chat. Without any, mails the first unanswered message."""
    with locked(chat) as locked_chat:
        takeover = takeover_of(locked_chat)
        is_a_rehearsal = chat.channel_type.is_test and not takeover.admin_id
        if not chat.paused or is_a_rehearsal or takeover.told_seq >= chat.last_seq:
            return
        written = Message.objects.filter(chat=chat, kind=Message.Kind.DIALOG, addressed=True).order_by("seq")
        written = written.exclude(remark=NO_REPLY)
        if ids := list(written.filter(seq__gt=takeover.told_seq).values_list("id", flat=True)):
            if admins := admins_in_charge(takeover, admins_of(chat.bot)):
                for message_id in ids:
                    notify(chat.bot, Notification.Kind.WROTE, admins, chat=chat, message_id=message_id)
            elif not written.filter(seq__gt=chat.answered_seq, seq__lte=takeover.told_seq).exists():
                about = {"chat": chat, "message_id": ids[0], "send_after": timezone.now() + MAIL_AFTER}
                notify(chat.bot, Notification.Kind.WROTE, mailed_owners(), **about)
        takeover.told_seq = chat.last_seq
        takeover.save()


def admins_in_charge(takeover: Takeover, everybody: list[Recipient]) -> list[Recipient]:
    return [one for one in everybody if one.member_id == takeover.admin_id] or everybody


def _running_command(chat: LockedChat) -> int | None:
    """The seq of the first. Moving `answered_seq` past it would skip it."""
    waiting = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True, kind=Message.Kind.COMMAND)
    return waiting.order_by("seq").values_list("seq", flat=True).first()


def _switch(chat: LockedChat) -> None:
    chat.paused = not chat.paused
    chat.save(update_fields=["paused"])
    raise_epoch(chat)
    enqueue(TURN, chat.id, chat.workspace_id)
