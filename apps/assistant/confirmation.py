"""Having the user confirm a tool call with a button.

Code writes the question from the call's own arguments, and a press makes that very call. So nothing that the model
says, before or after, can change what is done.
"""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from apps.assistant import notices
from apps.assistant.models import ToolCall, ToolRound
from apps.assistant.outside_tools import UNCONFIRMED, Result
from apps.assistant.rounds import Round, store_round
from apps.assistant.step import Step
from apps.bots.models import Language
from apps.chats.buttons import CONFIRMS, answer_buttons
from apps.chats.intake import NO_REPLY, TURN
from apps.chats.locking import LockedChat, committing
from apps.chats.models import Message
from apps.chats.outbox import store_outgoing, store_reply
from apps.core.jobs.enqueue import enqueue
from apps.llm.calls import NO_CALLS, NOTES, ToolCallMessage

VALID_FOR = timedelta(days=1)
YES, NO = "✅", "❌"

_ASKED = (
    "Not done yet. Right after your reply, the user is shown these values with a button to confirm them. Ask them in a "
    "few words to check and press it. Do not say that it is done, and add no buttons. Only the button makes the "
    "call: if they agree in words, it is still not done, so call the tool again."
)
_LAPSED = "Not done: the user was asked to confirm it, and that came too late."
_CANCELLED = "Not done: the user was asked to confirm it, and cancelled."
_CONFIRMED = "The user was asked to confirm it, and did. The call was then made again, with its result."


def waiting_for_the_user(question: str) -> Result:
    return Result(_ASKED, {UNCONFIRMED: question}, failed=True)


def questions_in(rounds: list[Round]) -> list[str]:
    return [call.trace[UNCONFIRMED] for one in rounds for call in one.calls if UNCONFIRMED in call.trace]


def ask_to_confirm(chat: LockedChat, questions: list[str], *, answers: Message) -> None:
    """A notice, so that the model never sees one and learns to imitate it."""
    language = chat.bot.language
    store_outgoing(
        chat,
        "\n\n".join([notices.PLEASE_CONFIRM(language), *questions]),
        kind=Message.Kind.LISTING,
        answers_seq=answers.seq,
        thread=answers.thread,
        buttons=answer_buttons([f"{YES} {notices.CONFIRM(language)}", f"{NO} {notices.CANCEL(language)}"]),
        trace={CONFIRMS: True},
    )
    enqueue(TURN, chat.id, chat.workspace_id)


def may_be_an_answer(message: Message) -> bool:
    return _answer_in(message) is not None


def take_answer(step: Step) -> Message | None:
    """If the message confirms calls, stores them as its first round. If it cancels them, they can no longer be made.

    An answer that changes nothing gets a notice, which is returned, since the model would reply that it is done.
    """
    message, confirmed = step.new[-1], _answer_in(step.new[-1])
    if confirmed is None or len(step.new) > 1 or not (notice := _notice_answered_by(message)):
        return None
    if ToolRound.objects.filter(question=message).exists():
        return None
    with committing(step.chat, step.lease) as chat:
        theirs = ToolCall.objects.filter(round__question__chat=chat, round__question__person=message.person_id)
        waiting = theirs.filter(trace__has_key=UNCONFIRMED).order_by("id")
        calls = list(waiting.filter(round__question__seq=notice.answers_seq or 0))
        are_on = {call.name for call in calls} <= {tool.name for tool in step.outside_tools}
        is_open = calls and are_on and not notice.withheld and notice.sent_at > timezone.now() - VALID_FOR
        if confirmed and not is_open:
            _close(calls, _LAPSED)
            return store_reply(chat, notices.NOT_CONFIRMED(step.language), answers=message, kind=Message.Kind.NOTICE)
        # Whoever says "yes" in words is asked again, and then has two buttons for one call.
        asked = [_meaning_of(call) for call in calls]
        _close([call for call in waiting if _meaning_of(call) in asked], _CONFIRMED if confirmed else _CANCELLED)
        if confirmed:
            store_round(chat, message, 1, _calling(calls), usage_id=0)
    return None


def is_confirmed(one: Round) -> bool:
    return CONFIRMS in one.notes


def _answer_in(message: Message) -> bool | None:
    """True for the word that confirms, and False for the one that cancels. Where there are no buttons, it is typed."""
    if message.forwarded or message.is_trigger:
        return None
    meanings = ((notices.CONFIRM, True), (notices.CANCEL, False))
    words = {word(language).casefold(): meaning for word, meaning in meanings for language in Language.values}
    return words.get(message.text.strip(f"{YES}{NO} .!").casefold())


def _notice_answered_by(message: Message) -> Message | None:
    """The one whose button was pressed. A typed answer counts only as the very next message."""
    earlier = Message.objects.filter(chat_id=message.chat_id, thread=message.thread, seq__lt=message.seq)
    if pressed_under := (message.metadata or {}).get("pressed_under"):
        with suppress(ValueError):  # A caller of the API can write any metadata.
            return earlier.filter(id=UUID(str(pressed_under)), trace__has_key=CONFIRMS).first()
    # What another system has stored without asking for a reply is no part of this exchange.
    recent = earlier.exclude(remark=NO_REPLY).order_by("-seq")[:200]
    for one in recent.only("trace", "role", "person", "answers_seq", "withheld", "sent_at"):
        if CONFIRMS in (one.trace or ()):
            return one
        if one.role == Message.Role.USER and one.person_id == message.person_id:
            break
    return None


def _meaning_of(call: ToolCall) -> tuple[str, list[str]]:
    """A model may give the same arguments in another order."""
    return call.name, sorted(call.trace[UNCONFIRMED].splitlines())


def _close(calls: list[ToolCall], result: str) -> None:
    ToolCall.objects.filter(id__in=[call.id for call in calls]).update(trace={}, result=result)


def _calling(calls: list[ToolCall]) -> ToolCallMessage:
    again = [
        {"id": f"c{call.id:08}"[-9:], "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in calls
    ]
    return ToolCallMessage(NO_CALLS.message | {"tool_calls": again, NOTES: {CONFIRMS: True}})
