"""The inbox's items, and turning a question into a rule."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.attention.models import BorrowedTitle, Item
from apps.attention.signals import item_opened
from apps.chats.locking import LockedChat, locked
from apps.chats.models import Message
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.knowledge.models import LONGEST_TITLE, Rule
from apps.knowledge.rules import create_rule


def items(*, done: bool = False) -> QuerySet[Item]:
    """Those of all the workspace's bots."""
    return Item.objects.filter(done_at__isnull=not done, bot__deleted=False)


def open_item(chat: LockedChat, kind: Item.Kind, message: Message, **values: Any) -> Item:
    place = {"workspace_id": chat.workspace_id, "bot_id": chat.bot_id, "chat": chat}
    item = Item.objects.create(**place, kind=kind, message=message, **values)
    item_opened.send(Item, chat=chat, item=item)
    return item


def set_done(*, item: Item, done: bool) -> None:
    item.done_at = (item.done_at or timezone.now()) if done else None
    Item.objects.filter(id=item.id).update(done_at=item.done_at)


def question_of(message: Message) -> Message:
    """A person's message itself, or the one that a reply answers."""
    seq = message.seq if message.role == Message.Role.USER else message.answers_seq
    asked = Message.objects.filter(chat=message.chat_id, seq=seq or 0, kind=Message.Kind.DIALOG, withheld=False)
    if (question := asked.first()) is None:
        raise Refusal(_("There is no question here to make a rule for. Add one under Knowledge."))
    return question


def title_from(question: Message) -> str:
    return shorten(one_line(question.content), LONGEST_TITLE - 1)


@transaction.atomic
def make_rule(*, message: Message, text: str, title: str = "", by: Member) -> Rule:
    """Adds a rule for the whole bot, which is found by the question unless a title is given, and closes its item."""
    with locked(message.chat):
        question = question_of(message)
        asked = title_from(question)
        values = {"title": title or asked or shorten(one_line(text), LONGEST_TITLE - 1), "text": text}
        rule = create_rule(bot=message.chat.bot, values=values, by=by)
        if rule.title == asked:
            BorrowedTitle.objects.create(workspace_id=rule.workspace_id, rule=rule, chat=message.chat, message=question)
        items().filter(message=question, kind=Item.Kind.UNANSWERED).update(done_at=timezone.now())
    return rule
