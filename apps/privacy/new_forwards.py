"""A forward that arrives is stored with its author, or without its content if the original was erased."""

from dataclasses import replace

from django.db.models import Q

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.intake import Address, Incoming, Sender, chats_at
from apps.chats.locking import lock_chats
from apps.chats.models import Message, Person
from apps.chats.origins import Origin
from apps.privacy.forwards import new_forward, unless_own
from apps.privacy.models import Forward
from apps.privacy.tombstones import Tombstones

# The model reads this in place of the forward, and so can tell whoever sent it.
LEFT_OUT = "[The original was erased, so its content is left out.]"


def without_erased(bot: Bot, incoming: Incoming) -> Incoming:
    """People may send their own words anew. Nobody else brings them back."""
    here, sender = incoming.address, incoming.sender or Sender("")
    # An erasure that is under way must end first, or it would miss this forward and this check would miss it.
    lock_chats(chats_at(bot, here))
    origin = unless_own(incoming.origin, sender.external_id, sender.name)
    quoted = unless_own(incoming.quote_origin, incoming.quote_author, "") if incoming.quote else None
    incoming = replace(incoming, quote_origin=quoted)
    if origin and _is_gone(bot, here, origin):
        incoming = replace(incoming, text=LEFT_OUT, attachment="", media=None, description="", origin=None)
    if quoted and _is_gone(bot, here, quoted):
        incoming = replace(incoming, quote="", quote_of="", quote_author="", shown=None, quote_origin=None)
    return incoming


def note_received(bot: Bot, incoming: Incoming, message: Message) -> None:
    sender = incoming.sender or Sender("")
    origins = ((unless_own(incoming.origin, sender.external_id, sender.name), False), (incoming.quote_origin, True))
    Forward.objects.bulk_create(
        new_forward(bot, message.id, one, in_quote=in_quote) for one, in_quote in origins if one
    )


def _is_gone(bot: Bot, here: Address, origin: Origin) -> bool:
    """Telegram does not say which chat a forward comes from, so its author and its time must tell."""
    assert origin.sent_at
    who = Q(external_id=origin.author) if origin.author else Q(name=origin.name)
    people = Person.objects.filter(who, bot=bot, channel__in=channel_names(has_telegram_ids=True))
    if Message.objects.filter(person__in=people, sent_at=origin.sent_at, withheld=True).exists():
        return True
    if (tombstones := Tombstones.if_any(bot)) is None:
        return False
    author = tombstones.author(here.channel, origin)
    places = {one.place for one in tombstones.find([author])[author] if origin.sent_at <= one.at}
    if places & {None, tombstones.place(here)}:
        return True
    return tombstones.has_a_message(places | {tombstones.place(here)} if here.is_group else places, origin.sent_at)
