"""Quotes. A reply carries the message that it answers, whatever has become of that message here."""

from django.db.models import Q, QuerySet

from apps.bots.models import Bot
from apps.chats.intake import Address, Incoming, Quoted, chats_at, topics_at
from apps.chats.locking import lock_chats
from apps.chats.models import Chat, Message
from apps.privacy.lines import pages_of_lines
from apps.privacy.places import topics_of
from apps.privacy.tombstones import Tombstones


def is_gone(bot: Bot, incoming: Incoming, quoted: Quoted) -> bool:
    """Whether the quoted message was erased, forgotten or blanked, or is a command or its answer."""
    here = incoming.address
    # An erasure that is under way must end first, or it would miss this quote and this check would miss it.
    lock_chats(chats_at(bot, here))
    if stored := _stored(bot, incoming, quoted):
        return stored != (Message.Kind.DIALOG, False)
    return (tombstones := Tombstones.if_any(bot)) is not None and _has_a_tombstone(tombstones, incoming, quoted)


def clear_quotes(quoting: QuerySet[Message]) -> None:
    """A reply with no attachment of its own may also hold the link to the file that it quotes."""
    quoting.filter(attachment="", media__isnull=False).update(media=None)
    quoting.update(quote="", quote_of="", quote_author="")


def clear_quotes_of(chat: Chat, originals: QuerySet[Message]) -> None:
    topics = list(topics_of(chat).values_list("id", flat=True))
    if not (quoting := Message.objects.filter(chat__in=topics).exclude(quote="")).exists():
        return
    for page in pages_of_lines(originals, "external_id", "part_ids"):
        clear_quotes(quoting.filter(quote_of__in={one for message in page for one in message.external_ids}))


def _stored(bot: Bot, incoming: Incoming, quoted: Quoted) -> tuple[str, bool] | None:
    """The kind of the quoted message, and whether it is withheld."""
    if quoted.address is None:  # Its author and time may fit several messages, so a match can only speak against it.
        author = {"person__channel": incoming.address.channel, "person__external_id": incoming.quote_author}
        same = Message.objects.filter(person__bot=bot, **author, sent_at=quoted.sent_at)
        return same.filter(withheld=True).values_list("kind", "withheld").first()
    chats = topics_at(bot, quoted.address)
    chats = chats.filter(topic=quoted.address.topic) if quoted.address == incoming.address else chats
    its_id = Q(external_id=quoted.external_id) | Q(part_ids__contains=[quoted.external_id])
    same = Message.objects.filter(its_id, chat__in=list(chats.values_list("id", flat=True)))
    return same.order_by("-seq").values_list("kind", "withheld").first()


def _has_a_tombstone(tombstones: Tombstones, incoming: Incoming, quoted: Quoted) -> bool:
    channel, source = incoming.address.channel, quoted.address
    if source:  # A thread may have been erased while it was still stored as a chat of its own.
        chats = [tombstones.chat(source, topic=topic) for topic in {"", source.topic, source.thread}]
    else:  # It may be from the private chat of its author, or of whoever quotes it.
        users = [incoming.quote_author, incoming.sender.external_id if incoming.sender else ""]
        chats = [tombstones.chat(Address(channel, user)) for user in users]
    message, place = tombstones.message(quoted.external_id), source and tombstones.place(source)
    found = tombstones.find([message, tombstones.person(channel, incoming.quote_author), *chats])
    if any(place and one.place == place for one in found.pop(message, ())):
        return True
    erasures = (one for some in found.values() for one in some if not place or one.place in (None, place))
    return any(quoted.sent_at <= one.at for one in erasures)
