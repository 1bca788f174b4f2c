"""Reading a chat's dialog, and writing its messages out for a model."""

import bisect
from collections.abc import Callable, Iterable, Sequence

from django.db.models import Q, QuerySet

from apps.chats.marks import END_OF_FORWARD, defused, mark_of
from apps.chats.models import Chat, Message, Person
from apps.core.text import estimate_tokens

HAS_WORDS = ~Q(text="") | (Q(media__kind="image") & ~Q(description=""))  # A photo's description counts as its text.


def dialog_of(chat: Chat, *, triggers: bool = False) -> QuerySet[Message]:
    """Every message that a model may see. Triggers explain the replies to them, but nothing is learned from them."""
    kinds = [Message.Kind.DIALOG, Message.Kind.TRIGGER] if triggers else [Message.Kind.DIALOG]
    messages = Message.objects.filter(chat=chat, kind__in=kinds, withheld=False)
    return messages.select_related("person") if chat.has_many_speakers else messages


def people_in(chat: Chat) -> QuerySet[Person]:
    return Person.objects.filter(id__in=Message.objects.filter(chat=chat).values("person")).order_by("name", "id")


def chats_of(person: Person) -> QuerySet[Chat]:
    return Chat.objects.filter(id__in=Message.objects.filter(person=person).values("chat")).order_by("created_at")


def is_shared(chat: Chat, person: Person) -> bool:
    """Whether the chat holds, or may hold, messages from anybody but this person."""
    return chat.has_many_speakers or people_in(chat).exclude(id=person.id).exists()


def positioned_after(seq: int) -> Q:
    return Q(seq__gt=seq) & (Q(answers_seq=None) | Q(answers_seq__gte=seq))


def positioned_before(seq: int) -> Q:
    return Q(seq__lt=seq) | Q(answers_seq__lt=seq)


def in_order(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: (message.position, message.seq))


class Questions:
    """Tells which seqs each message answers. It must be given a chat's messages one by one, in the order of seqs."""

    def __init__(self) -> None:
        self._waiting: list[int] = []
        self._answered: list[int] = []

    def answered_by(self, message: Message) -> list[int]:
        if message.role == Message.Role.USER:
            if message.addressed and not (message.is_trigger or _is_answered_by_a_notice(message)):
                self._waiting.append(message.seq)
            return []
        if message.scheduled:
            return [] if message.answers_seq is None else [message.answers_seq]
        count = bisect.bisect(self._waiting, message.position)
        # A member's answer may span several messages, and a channel's admin may write before the bot has replied.
        goes_on = message.operator or message.answers_seq in self._answered
        self._answered = self._waiting[:count] or (self._answered if goes_on else [])
        del self._waiting[:count]
        return self._answered


def _is_answered_by_a_notice(message: Message) -> bool:
    """Whether a notice was the answer: the message made a rule, or is a document or failed file without text."""
    media = message.media or {}
    unheard = media.get("kind") == "document" or media.get("state") == "failed"
    return message.kind == Message.Kind.RULE or (unheard and not message.text)


def tokens_in(messages: Iterable[Message]) -> int:
    return sum(estimate_tokens(message.quote + message.content) for message in messages)


def leading(messages: Sequence[Message], tokens: int) -> list[Message]:
    """As many messages from the start as fit, and always at least one."""
    taken: list[Message] = []
    for message in messages:
        tokens -= tokens_in([message])
        if taken and tokens < 0:
            break
        taken.append(message)
    return taken


def speaker_of(chat: Chat, message: Message) -> str:
    if message.role == Message.Role.ASSISTANT:
        return "Operator" if message.operator else "Bot"
    if message.is_trigger:
        return "Timer"
    return message.person.label if chat.has_many_speakers and message.person else "User"


def words_of(chat: Chat, message: Message, cut: Callable[[str], str] = str) -> str:
    """The message's text with its marks, such as [scheduled] or its attachment. `cut` shortens all but a forward's."""
    attached = f"{message.attachment}: {message.description}" if message.description else message.attachment
    words = cut(defused(f"[{attached}] {message.text}" if attached else message.text).strip())
    return " ".join(filter(None, (mark_of(chat, message), words, END_OF_FORWARD * message.forwarded)))
