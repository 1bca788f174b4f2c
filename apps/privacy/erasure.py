"""Erasing all of one chat, or a part of it. The caller holds the chat's lock."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from django.db.models import Q, QuerySet

from apps.chats.dialog import Questions, people_in
from apps.chats.locking import LockedChat, raise_epoch
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.privacy.forwards import forwards_of
from apps.privacy.lines import pages_of_lines
from apps.privacy.models import Forward
from apps.privacy.people import drop_people_without_messages, names_of
from apps.privacy.quotes import clear_quotes, clear_quotes_of
from apps.privacy.reach import Reach, Seqs
from apps.privacy.registry import holders
from apps.privacy.requests import Erasure
from apps.privacy.retelling import Retellings
from apps.privacy.tombstones import Tombstones

_SAID = (Message.Kind.DIALOG, Message.Kind.RULE, Message.Kind.TRIGGER)
_READ = (
    *("role", "kind", "text", "description", "forwarded_from", "media", "quote", "quote_author"),
    *("addressed", "answers_seq", "operator", "scheduled"),
)


@contextmanager
def erasing(chat: LockedChat, erasure: Erasure) -> Iterator[Tombstones]:
    """Surrounds every forgetting and erasure. At its end the apps clean up, and running jobs lose their results."""
    tombstones = Tombstones.of(chat.bot)
    with ExitStack() as stack:
        for holder in holders():
            stack.enter_context(holder.watch_copies(chat, erasure.reach))
        yield tombstones
        if not chat.is_import:  # These notices repeat whatever was stored.
            listings = erasure.reach.history(chat).filter(kind__in=(Message.Kind.LISTING, Message.Kind.ASIDE))
            _delete(chat, listings, tombstones)
        for holder in holders():
            holder.clean_up(chat, erasure)
        raise_epoch(chat)


def dialog_within(chat: Chat, reach: Reach) -> Iterator[tuple[Message, list[int]]]:
    """Everybody's messages up to the command, each with the seqs that it answers."""
    questions, messages = Questions(), reach.history(chat).filter(kind__in=_SAID)
    return ((one, questions.answered_by(one)) for page in pages_of_lines(messages, *_READ) for one in page)


def withhold(chat: LockedChat, seqs: Seqs, tombstones: Tombstones) -> int:
    """Keeps the messages out of every prompt and search. Returns how many of them still counted for something."""
    count = 0
    for messages in seqs.batches(chat):
        # What was learned from an expired message is in use although the message is withheld.
        count += messages.filter(expired=True).count()
        tombstones.add_messages(chat, readable := messages.filter(withheld=False))
        clear_quotes_of(chat, messages)
        count += readable.update(withheld=True)
        # In a chat that is taken over, these messages may still be unanswered. The bot must not answer them later.
        messages.filter(seq__gt=chat.answered_seq).update(addressed=False)
    return count


def erase_member(chat: LockedChat, reach: Reach) -> None:
    """Deletes a person's messages and the answers to them, and withholds the replies that retold them to others."""
    person = reach.person
    assert person
    _erase_words(chat, Erasure(reach, names=names_of(person, chat)), forwards_of(person, chat))
    _make_anonymous(reach.command, chat)
    drop_people_without_messages([person.id])


def erase_forwards(chat: LockedChat, forwards: QuerySet[Forward]) -> None:
    """The same for these forwards alone, whose originals were erased in another chat."""
    _erase_words(chat, Erasure(Reach()), forwards)


def _erase_words(chat: LockedChat, erasure: Erasure, forwards: QuerySet[Forward]) -> None:
    reach, person, copies = erasure.reach, erasure.reach.person, forwards.filter(in_quote=False)
    forwarders = set(copies.values_list("message__person", flat=True).distinct())
    reach.seqs.update(copies.values_list("message__seq", flat=True))
    erasure.seqs.update(reach.seqs)
    quoting = Seqs(forwards.filter(in_quote=True).values_list("message__seq", flat=True))
    if person:
        quoting.update(Message.objects.filter(chat=chat, quote_author=person.external_id).values_list("seq", flat=True))
    # What the person has written since their command stays. What others have forwarded since then does not.
    later = Q(person=person, seq__gte=reach.before) if reach.before else Q()
    with erasing(chat, erasure) as tombstones:
        if not chat.is_import:  # The bot has no replies in an imported chat.
            _add_answers(chat, erasure)
        for holder in holders():
            holder.erase_messages(chat, erasure)
        if not chat.is_import:
            _find_retellings(chat, erasure, quoting)
        erasure.changed_from = min(next(iter(seqs), chat.last_seq) for seqs in (quoting, reach.seqs))

        withhold(chat, erasure.replies, tombstones)
        for messages in quoting.batches(chat):
            clear_quotes(messages)
        purge(forwards)
        for messages in erasure.seqs.batches(chat):
            theirs = messages.exclude(later)
            tombstones.add_messages(chat, theirs, author=person)
            clear_quotes_of(chat, theirs)
            purge(theirs)
        if person:
            tombstones.add_person(person, chat)
            purge(Message.objects.filter(chat=chat, person=person).exclude(scheduled=None))
        erasure.seqs.update(erasure.replies)
    drop_people_without_messages(forwarders)


def erase_chat(chat: LockedChat, reach: Reach, *, for_good: bool = True) -> None:
    """Empties a chat. Unless it is `for_good`, no tombstones are left, and an import may fill the chat again."""
    people = list(people_in(chat).values_list("id", flat=True))
    with erasing(chat, Erasure(reach)) as tombstones:
        for holder in holders():
            holder.erase_chat(chat, reach)
        # Scheduled messages go even if they were sent since the command.
        messages = reach.history(chat) | Message.objects.filter(~Q(scheduled=None), chat=chat)
        if for_good and not chat.channel_type.is_test:
            tombstones.add_chat(chat, topic="" if reach.command else chat.topic)
            _delete(chat, messages, tombstones)
        else:
            purge(messages)
    _make_anonymous(reach.command, chat)
    drop_people_without_messages(people)


def remove_imported(chat: LockedChat, seqs: Iterable[int]) -> None:
    """Deletes an import's messages with all that was made of them. It leaves no tombstones."""
    erasure = Erasure(Reach(), Seqs(seqs))
    erasure.changed_from = min(erasure.seqs)
    with erasing(chat, erasure):
        for holder in holders():
            holder.erase_messages(chat, erasure)
        for messages in erasure.seqs.batches(chat):
            purge(messages)


def _add_answers(chat: Chat, erasure: Erasure) -> None:
    theirs = erasure.reach.seqs
    for message, asked in dialog_within(chat, erasure.reach):
        if message.seq in theirs:
            erasure.note_numbers(message.content)
        elif any(seq in theirs for seq in asked):
            erasure.seqs.add(message.seq)


def _find_retellings(chat: Chat, erasure: Erasure, quoting: Seqs) -> None:
    retellings, about_them, has_spoken = Retellings(chat, erasure), Seqs(), False
    for message, asked in dialog_within(chat, erasure.reach):
        if message.seq in erasure.reach.seqs:
            retellings.hear_the_source(message.seq, message.content)
            has_spoken = True
        elif message.role == Message.Role.USER:
            if quotes_them := message.seq in quoting:
                retellings.hear_the_source(message.seq, message.quote)
                has_spoken = True
            if quotes_them or erasure.names.stated_in(message.text):
                about_them.add(message.seq)
            retellings.hear_another_user(message.content)
        elif not has_spoken or message.is_fixed_text:
            retellings.hear_the_bot(message.text)
        elif message.seq not in erasure.seqs:
            retellings.check(message, is_about_them=any(seq in about_them for seq in asked))


def _delete(chat: Chat, messages: QuerySet[Message], tombstones: Tombstones) -> None:
    tombstones.add_messages(chat, messages)
    clear_quotes_of(chat, messages)
    purge(messages)


def _make_anonymous(command: Message | None, chat: Chat) -> None:
    """The command stays, since its answer is yet to be sent."""
    if command and command.chat_id == chat.id:
        Message.objects.filter(id=command.id).update(person=None, quote="", quote_author="", metadata=None)
