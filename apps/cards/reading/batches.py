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
from apps.cards.reading.voices import Voices
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens

MOST_MESSAGES = 80
MOST_TOKENS = 6000
TOKENS_A_LINE = 10
SCANNED = 400
REPEATS_WITHIN = 200  # Messages.
REREADS_AT_ONCE = MOST_MESSAGES
LEAD_IN = 3


@dataclass
class Batch:
    chat: Chat
    tokens: int  # The batch's token budget.
    messages: list[Message] = field(default_factory=list)  # The messages that the model reads.
    context: list[Message] = field(default_factory=list)  # Shown to the model, but never cited as a source.
    noise: int = 0
    repeats: list[tuple[Message, Message]] = field(default_factory=list)  # (The repeat, the original) pairs.
    start: int = 0  # The `start` of the batch's read cursor.
    through_seq: int = 0  # Where the read cursor moves after this batch.
    rereads: dict[UUID, str] = field(default_factory=dict)  # Message id -> why it is read again.

    def holding(self, name: Identity) -> list[Message]:
        """The messages that hold the name."""
        return [message for message in self.messages if self._texts[message.id].holds(name)]

    @cached_property
    def voices(self) -> Voices:
        return Voices(self.chat)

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


def next_batch(chat: Chat, read_cursor: ReadCursor, *, most: int, tokens: int) -> Batch | None:
    """The next batch, or None. Rereads wait until they fill a batch or the chat is read to its end."""
    end = _end_of(chat, read_cursor)
    waiting = Reread.objects.filter(chat=chat).exclude(reason=Reread.Reason.SKIPPED)
    rereads = dict(waiting.order_by("message__seq").values_list("message", "reason")[:REREADS_AT_ONCE])
    batch = Batch(chat, tokens, start=read_cursor.start, through_seq=read_cursor.cursor)
    if len(rereads) == REREADS_AT_ONCE or (rereads and end <= read_cursor.cursor):
        _take_rereads(batch, rereads, most)
    elif end > read_cursor.cursor:
        _take_unread(batch, end, most)
    else:
        return None
    _add_context(batch)
    return batch


def readable(chat: Chat) -> QuerySet[Message]:
    messages = Message.objects.filter(chat=chat, kind=Message.Kind.DIALOG, withheld=False)
    return messages.select_related("person").defer("metadata", "media").order_by("seq")


def _end_of(chat: Chat, read_cursor: ReadCursor) -> int:
    """The last seq to read. An unanswered message is excluded: it may yet get a transcript or become a rule."""
    if chat.is_import or Ability.CARDS not in chat.bot.tools:
        return read_cursor.wanted_seq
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
        # A short message such as "Done" is a repeat only right after its original: later it may answer something else.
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


def _take_rereads(batch: Batch, rereads: dict[UUID, str], most: int) -> None:
    found = {message.id: message for message in readable(batch.chat).filter(id__in=rereads)}
    for message_id, reason in rereads.items():
        if (message := found.get(message_id)) and not is_noise(message):
            if not batch.has_room_for(message, most):
                return
            batch.messages.append(message)
        batch.rereads[message_id] = reason


def _add_context(batch: Batch) -> None:
    """Add the preceding messages as context, except replies that used cards or tools, which may quote other chats."""
    seqs = {message.seq for message in batch.messages}
    before = {seq - 1 for seq in seqs} | {min(seqs, default=0) - back for back in range(1, LEAD_IN + 1)}
    cursors = ReadCursor.objects.filter(chat=batch.chat, start__lt=OuterRef("seq"), wanted_seq__gte=OuterRef("seq"))
    found = readable(batch.chat).filter(Exists(cursors) if batch.chat.is_import else Q(), seq__in=before - seqs)
    batch.context = [one for one in found if not (is_noise(one) or (one.trace or {}).keys() & {"cards", "tool_calls"})]


def _wording_of(message: Message) -> tuple[UUID | None, str]:
    return message.person_id, " ".join(words_of(message))
