"""Which of a chat's messages the model reads next."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from apps.bots.models import Ability
from apps.cards.models import ReadCursor, Reread
from apps.cards.naming.identity import Identity
from apps.cards.naming.search import Text
from apps.cards.reading.noise import is_meaningful, is_noise, words_of
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens

MOST_MESSAGES = 80
MOST_TOKENS = 6000
TOKENS_A_LINE = 10
SCANNED = 400
REPEATS_WITHIN = 200  # Messages.
LEFTOVERS_AT_ONCE = MOST_MESSAGES
LEAD_IN = 3


@dataclass
class Batch:
    chat: Chat
    tokens: int  # Of room.
    messages: list[Message] = field(default_factory=list)  # For the model.
    context: list[Message] = field(default_factory=list)  # Shown with them, and no source.
    noise: int = 0
    repeats: list[tuple[Message, Message]] = field(default_factory=list)  # Each with the one that it repeats.
    start: int = 0  # Of its stretch.
    through_seq: int = 0  # Where the bookmark goes.
    leftovers: dict[UUID, str] = field(default_factory=dict)  # By message, why it is read again.

    def first_holding(self, name: Identity) -> UUID | None:
        """The id of the first message that holds the name."""
        return next((message_id for message_id, text in self._texts.items() if text.holds(name)), None)

    @cached_property
    def _texts(self) -> dict[UUID, Text]:
        return {message.id: Text(message.content) for message in self.messages}

    @property
    def size(self) -> int:
        return sum(map(self._size_of, self.messages))

    def has_room_for(self, message: Message, most: int) -> bool:
        return not self.messages or (len(self.messages) < most and self.size + self._size_of(message) <= self.tokens)

    def _size_of(self, message: Message) -> int:
        return min(estimate_tokens(message.content), self.tokens) + TOKENS_A_LINE


def next_batch(chat: Chat, bookmark: ReadCursor, *, most: int, tokens: int) -> Batch | None:
    """Leftovers wait until they fill a batch, or the chat is read to its end."""
    end = _end_of(chat, bookmark)
    waiting = Reread.objects.filter(chat=chat).exclude(reason=Reread.Reason.SKIPPED)
    leftovers = dict(waiting.order_by("message__seq").values_list("message", "reason")[:LEFTOVERS_AT_ONCE])
    batch = Batch(chat, tokens, start=bookmark.start, through_seq=bookmark.cursor)
    if len(leftovers) == LEFTOVERS_AT_ONCE or (leftovers and end <= bookmark.cursor):
        _take_leftovers(batch, leftovers, most)
    elif end > bookmark.cursor:
        _take_unread(batch, end, most)
    else:
        return None
    _add_context(batch)
    return batch


def readable(chat: Chat) -> QuerySet[Message]:
    messages = Message.objects.filter(chat=chat, kind=Message.Kind.DIALOG, withheld=False)
    return messages.select_related("person").defer("metadata", "media").order_by("seq")


def _end_of(chat: Chat, bookmark: ReadCursor) -> int:
    """A message that waits for its turn may yet get a transcript, or turn out to be a rule."""
    if chat.is_import or Ability.CARDS not in chat.bot.tools:
        return bookmark.wanted_seq
    waiting = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True).aggregate(first=Min("seq"))
    return min(waiting["first"] - 1, chat.last_seq) if waiting["first"] else chat.last_seq


def _take_unread(batch: Batch, end: int, most: int) -> None:
    said, start = readable(batch.chat).filter(role=Message.Role.USER), batch.through_seq
    earlier = list(said.filter(seq__range=(max(start - REPEATS_WITHIN, batch.start + 1), start)))
    first_said = {_wording_of(message): message for message in reversed(earlier)}
    previous = earlier[-1] if earlier else None
    unread = list(said.filter(seq__range=(start + 1, end))[:SCANNED])
    for message in unread:
        original = first_said.get(_wording_of(message))
        # "Done" or a name may answer something else each time.
        is_a_repeat = original and (is_meaningful(message) or original == previous)
        if is_noise(message):
            batch.noise += 1
        elif original and is_a_repeat:
            batch.noise += 1
            batch.repeats.append((message, original))
        elif batch.has_room_for(message, most):
            batch.messages.append(message)
            first_said[_wording_of(message)] = message
        else:
            return
        batch.through_seq, previous = message.seq, message
    if len(unread) < SCANNED:
        batch.through_seq = end


def _take_leftovers(batch: Batch, leftovers: dict[UUID, str], most: int) -> None:
    found = {message.id: message for message in readable(batch.chat).filter(id__in=leftovers)}
    for message_id, reason in leftovers.items():
        if (message := found.get(message_id)) and not is_noise(message):
            if not batch.has_room_for(message, most):
                return
            batch.messages.append(message)
        batch.leftovers[message_id] = reason


def _add_context(batch: Batch) -> None:
    """What each message answers. A reply that drew on cards may hold words of other chats, so it is left out."""
    seqs = {message.seq for message in batch.messages}
    before = {seq - 1 for seq in seqs} | {min(seqs, default=0) - back for back in range(1, LEAD_IN + 1)}
    stretches = ReadCursor.objects.filter(chat=batch.chat, start__lt=OuterRef("seq"), wanted_seq__gte=OuterRef("seq"))
    found = readable(batch.chat).filter(Exists(stretches) if batch.chat.is_import else Q(), seq__in=before - seqs)
    batch.context = [one for one in found if not (is_noise(one) or (one.trace or {}).keys() & {"cards", "tool_calls"})]


def _wording_of(message: Message) -> tuple[UUID | None, str]:
    return message.person_id, " ".join(words_of(message))
