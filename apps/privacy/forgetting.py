"""Forgetting one fact. The messages that held it are withheld, not deleted."""

from django.db.models import Q

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.paging import each, pages
from apps.privacy.erasure import dialog_within, erasing, remove_imported, withhold
from apps.privacy.forwards import forwards_of
from apps.privacy.keywords import Keywords
from apps.privacy.quotes import clear_quotes
from apps.privacy.reach import Reach, Seqs
from apps.privacy.registry import holders
from apps.privacy.requests import Forgetting, Target
from apps.privacy.tombstones import Tombstones


def forget(chat: LockedChat, target: Target, reach: Reach) -> Forgetting:
    forgetting = Forgetting(reach, target=target)
    if reach.person:
        reach.seqs.update(forwards_of(reach.person, chat).filter(in_quote=False).values_list("message__seq", flat=True))
    with erasing(chat, forgetting) as tombstones:
        for holder in holders():
            holder.forget(chat, forgetting)
        _find_statements(chat, forgetting)
        first = _find_replies(chat, forgetting)
        if withhold(chat, forgetting.seqs, tombstones):
            forgetting.found = True
            if reach.person or not target.checked_by_model:  # No model has picked out the lines that reword the fact.
                forgetting.changed_from = first
        _clear_quotes_stating(chat, forgetting, tombstones)
        if reach.command and reach.command.chat_id == chat.id:
            Message.objects.filter(id=reach.command.id).update(text="/forget", quote="")
    forgetting.found |= any(forgetting.removed.values())
    return forgetting


def forget_in_import(chat: LockedChat, what: str, person: Person) -> bool:
    """Deletes the person's imported messages that hold these words. Returns whether there were any."""
    asked, forwards = Keywords.of([what]), forwards_of(person, chat).values("message")
    theirs = Message.objects.filter(Q(person=person) | Q(id__in=forwards), chat=chat)
    seqs = Seqs(one.seq for one in each(theirs.only("seq", "text"), "seq") if asked.stated_in(one.text))
    for messages in seqs.batches(chat):
        Tombstones.of(chat.bot).add_messages(chat, messages)
    if seqs:
        remove_imported(chat, seqs)
    return bool(seqs)


def _find_statements(chat: Chat, forgetting: Forgetting) -> None:
    """Adds the messages that state the fact, of those that memory is made from: users' and operators'."""
    reach, keywords, picked = forgetting.reach, forgetting.keywords, forgetting.target.picked
    forgetting.seqs.update(filter(reach.covers_message, forgetting.sources))
    for message, _ in dialog_within(chat, reach):
        if not (reach.covers_message(message.seq) and (message.role == Message.Role.USER or message.operator)):
            continue
        if message.seq in forgetting.seqs or (Message, message.seq) in picked or keywords.stated_in(message.content):
            forgetting.seqs.add(message.seq)
            forgetting.note_numbers(message.content)


def _find_replies(chat: Chat, forgetting: Forgetting) -> int | None:
    """Adds the replies that answer or repeat the fact. Returns the seq at which the dialog first holds it."""
    seqs, keywords, person = forgetting.seqs, forgetting.keywords, forgetting.reach.person
    first, said_by_them, said_by_others = None, False, False
    seqs.update(forgetting.replies)
    for message, asked in dialog_within(chat, forgetting.reach):
        if message.role == Message.Role.USER and person:
            quotes_it = message.quote_author == person.external_id and keywords.stated_in(message.quote)
            said_by_them |= quotes_it or message.seq in seqs
            said_by_others |= message.seq not in forgetting.reach.seqs and keywords.stated_in(message.content)
        elif message.role == Message.Role.ASSISTANT:
            # In a group, a reply to another member goes only if the words that it repeats can be this member's alone.
            is_theirs = said_by_them and not said_by_others
            repeats = (is_theirs and keywords.stated_in(message.text)) if person else keywords.echoed_in(message.text)
            if repeats or any(seq in seqs for seq in asked) or forgetting.repeated_in(message.text):
                seqs.add(message.seq)
        if message.seq in seqs:
            first = min(int(message.position), first or message.seq)
    return first


def _clear_quotes_stating(chat: Chat, forgetting: Forgetting, tombstones: Tombstones) -> None:
    reach = forgetting.reach
    quoting = reach.history(chat).exclude(quote="")
    if reach.person:
        forwards = forwards_of(reach.person, chat).filter(in_quote=True).values("message")
        quoting = quoting.filter(Q(person=reach.person) | Q(quote_author=reach.person.external_id) | Q(id__in=forwards))
    for page in pages(quoting.only("seq", "quote", "quote_of"), "seq"):
        if found := [message for message in page if forgetting.stated_in(message.quote)]:
            tombstones.add_unseen_messages(chat, {message.quote_of for message in found} - {""})
            clear_quotes(Message.objects.filter(id__in=[message.id for message in found]))
            forgetting.found = True
