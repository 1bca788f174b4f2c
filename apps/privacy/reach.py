"""Whose data a request may touch."""

import itertools
from collections.abc import Collection, Iterable, Iterator, MutableSet
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from apps.chats.dialog import positioned_before
from apps.chats.models import Chat, Message, Person

SEQS_AT_ONCE = 2000


class Seqs(MutableSet[int]):
    """A set of seqs. It takes a byte for each message of the chat, where a `set` would take some seventy."""

    def __init__(self, seqs: Iterable[int] = ()) -> None:
        self._marks = bytearray()
        self.update(seqs)

    def __contains__(self, seq: object) -> bool:
        return isinstance(seq, int) and seq < len(self._marks) and bool(self._marks[seq])

    def __iter__(self) -> Iterator[int]:
        return itertools.compress(itertools.count(), self._marks)

    def __len__(self) -> int:
        return self._marks.count(1)

    def add(self, value: int) -> None:
        self._marks += bytes(max(value + 1 - len(self._marks), 0))
        self._marks[value] = 1

    def discard(self, value: int) -> None:
        if value in self:
            self._marks[value] = 0

    def update(self, seqs: Iterable[int]) -> None:
        for seq in seqs:
            self.add(seq)

    def batches(self, chat: Chat) -> Iterator[QuerySet[Message]]:
        """The chat's messages with these seqs, in order, few enough at a time for one statement."""
        seqs = iter(self)
        while some := list(itertools.islice(seqs, SEQS_AT_ONCE)):
            # One parameter, since a purge repeats this filter for every relation, and the ORM is slow on long lists.
            listed = RawSQL("SELECT unnest(%s::bigint[])", [f"{{{','.join(map(str, some))}}}"])
            yield Message.objects.filter(chat=chat, seq__range=(some[0], some[-1]), seq__in=listed)


@dataclass(frozen=True)
class Reach:
    """A whole chat, or one member's part of it."""

    person: Person | None = None
    seqs: Seqs = field(default_factory=Seqs)  # That person's messages.
    command: Message | None = None  # The /forget that asked. Without one, a member of the workspace did.
    before: int | None = None  # Messages from this seq on were sent after the command, and are still to be answered.

    def covers(self, subject: UUID | None, sources: Collection[int]) -> bool:
        """Whether it includes a fact about `subject`, or about nobody, that these messages stated."""
        if self.person is None:
            return True
        return subject == self.person.id if subject else bool(sources) and all(seq in self.seqs for seq in sources)

    def covers_message(self, seq: int) -> bool:
        return self.person is None or seq in self.seqs

    def owns(self, path: str = "source__person") -> Q:
        """A filter for the rows within reach, given the path from a row to its person."""
        return Q(**{path: self.person}) if self.person else Q()

    def history(self, chat: Chat) -> QuerySet[Message]:
        """Everybody's messages up to the command."""
        return Message.objects.filter(positioned_before(self.before) if self.before else Q(), chat=chat)


def reach_of(chat: Chat, person: Person | None, command: Message | None = None) -> Reach:
    """The command may have been sent in another chat, such as another topic of the forum."""
    messages, seqs, before = Message.objects.filter(chat=chat).order_by("seq"), Seqs(), None
    if person:
        theirs, last = messages.filter(person=person).values_list("seq", flat=True), 0
        while some := list(theirs.filter(seq__gt=last)[:SEQS_AT_ONCE]):
            seqs.update(some)
            last = some[-1]
    if command and command.chat_id == chat.id:
        before = command.seq
    elif command and not chat.is_import:
        later = messages.filter(role=Message.Role.USER, sent_at__gt=command.sent_at)
        before = later.values_list("seq", flat=True).first()
    return Reach(person, seqs, command, before)
