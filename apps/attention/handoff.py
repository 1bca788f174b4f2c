"""Calling for a person, and noting the questions that the bot could not answer."""

from datetime import timedelta

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from apps.attention.inbox import open_item
from apps.attention.models import Item, Notification
from apps.attention.notifying import notify, recipients_of
from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.core.text import one_line, shorten

CALL_AGAIN_AFTER = timedelta(minutes=30)
LONGEST_REASON = 200
MOST_UNANSWERED = 5  # Open in one chat, so that one person cannot bury the inbox.


def call_a_person(chat: LockedChat, message: Message, reason: str = "") -> str:
    """Returns what the person is to be told, which promises no more than has been done."""
    with translation.override(chat.bot.language):
        if not chat.bot.handoff or chat.channel_type.is_temporary:
            return _("There is nobody whom I can call from this chat.")
        calls = Item.objects.filter(chat=chat, kind=Item.Kind.HANDOFF, message__person=message.person_id, done_at=None)
        recipients, recent = recipients_of(chat.bot), calls.filter(created_at__gt=timezone.now() - CALL_AGAIN_AFTER)
        passed_on = Notification.objects.filter(item__in=recent).exclude(state=Notification.State.FAILED)
        if is_repeat := (passed_on if recipients else recent).exists():
            told = _("I have already passed your request on. When somebody answers, you will see it here.")
        else:
            calls.update(done_at=timezone.now())
            item = open_item(chat, Item.Kind.HANDOFF, message, detail=shorten(one_line(reason), LONGEST_REASON))
            notify(chat.bot, Notification.Kind.HANDOFF, recipients, chat=chat, item=item)
            told = _("I am passing your request to the team. When somebody answers, you will see it here.")
        if not recipients:
            return _(
                "I cannot reach a person from here. I have noted your request, but I cannot say if anybody will answer."
            )
        if not (is_repeat or recipients[0].channel):
            told = _("I am emailing your request to the team, so an answer may take a while. You will see it here.")
        return told if chat.paused else f"{told} {_('Until then, I can go on helping.')}"


def note_unanswered(chat: LockedChat, question: Message) -> None:
    if chat.channel_type.is_temporary:
        return
    if Item.objects.filter(chat=chat, kind=Item.Kind.UNANSWERED, done_at=None).count() < MOST_UNANSWERED:
        open_item(chat, Item.Kind.UNANSWERED, question)
