"""Buttons under the bot's messages, and taking a press from any channel.

`Message.buttons` holds pairs of a label and a command. A button with a command sends it in the presser's name, as often
as it is pressed. One without is an answer: its label becomes the presser's own words, once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.chats.intake import LONGEST_QUOTE, Incoming, receive
from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.core.errors import Refusal

MOST_ANSWERS = 10
LONGEST_ANSWER = 100
CONFIRMS = "confirms"  # A key of the trace of a notice that asks the user to confirm something.


class DeadButton(Refusal):
    """The press changes nothing, and `detail` tells the person why."""


class ButtonGone(DeadButton):
    def __init__(self) -> None:
        super().__init__(_("This button no longer works. Write your answer instead."))


def answer_buttons(labels: Iterable[str]) -> list[list[str]]:
    return [[label, ""] for label in labels]


def answers_under(message: Message) -> list[str]:
    return [label for label, command in message.buttons or () if not command]


def with_answers(messages: QuerySet[Message]) -> QuerySet[Message]:
    return messages.filter(buttons__contains=[[""]])


def takes_one_answer(message: Message) -> bool:
    """A reply's answers exclude each other, whereas a greeting's starter buttons can be tried in turn."""
    return message.kind == Message.Kind.DIALOG or CONFIRMS in (message.trace or ())


def press(chat: LockedChat, message: Message, position: int, presser: Incoming) -> Message:
    """Stores what the message's button at `position` says, as a message from `presser`. Raises DeadButton."""
    if message.withheld or position >= len(message.buttons or ()):
        raise ButtonGone
    label, command = message.buttons[position]
    if command:
        return receive(chat.bot, replace(presser, text=command, is_command=True))
    later, pressed = Message.objects.filter(chat=chat, seq__gt=message.seq), _mark(message, position)
    theirs = later.filter(person__external_id=presser.sender.external_id) if presser.sender else later
    if theirs.filter(metadata__contains=pressed).exists():
        raise DeadButton(_("You have already answered this."))
    if takes_one_answer(message) and later.filter(kind=Message.Kind.DIALOG).exists():
        presser = _quoting(message, presser)
    return receive(chat.bot, replace(presser, text=label, is_command=False, metadata=pressed))


def pressable_in(messages: Sequence[Message]) -> dict[UUID, list[int]]:
    """The positions of the answers that `press` would take, in one person's chat whose channel has no message ids."""
    last = max((one.seq for one in messages if one.kind == Message.Kind.DIALOG), default=0)
    pressed = [one.metadata for one in messages if one.metadata]
    return {
        one.id: [position for position in range(len(one.buttons)) if _mark(one, position) not in pressed]
        for one in messages
        if one.buttons and not (one.withheld or (takes_one_answer(one) and one.seq < last))
    }


def _mark(message: Message, position: int) -> dict[str, str]:
    """The metadata of a press's message, by which a second press is noticed."""
    return {"pressed_under": str(message.id)} | ({} if takes_one_answer(message) else {"button": str(position)})


def _quoting(message: Message, presser: Incoming) -> Incoming:
    """The dialog has moved on, so the model must be told which question a "Yes" answers."""
    if not message.external_id:  # Erasure finds a quote by this id, and could not clear one without it.
        raise ButtonGone
    author = "Bot: " if presser.address.is_group else ""
    return replace(presser, quote=author + message.text[len(author) - LONGEST_QUOTE :], quote_of=message.external_id)
