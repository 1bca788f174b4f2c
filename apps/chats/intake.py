"""Storing what a user sent, whichever channel brought it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.actions import join_action
from apps.chats.daily_cap import count_message
from apps.chats.linked_threads import own_thread
from apps.chats.media import Media
from apps.chats.models import Chat, Message
from apps.chats.origins import Origin
from apps.chats.signals import forward_arriving, forward_stored, message_received, quote_arriving
from apps.chats.webhook_flag import has_webhooks
from apps.core.database import fetch
from apps.core.jobs.enqueue import enqueue

TURN = "turn"
NO_REPLY = "no_reply"  # The `remark` of a message that is to be remembered and not answered.
UNNAMED = "unnamed"  # That of a message in a temporary chat, where a rule would not last.
SIBLING_WAIT = 1.0
LONGEST_QUOTE = 8192  # A whole message, and as much again for the addresses of its links.
ALBUM_LOOKBACK = 30  # How many seqs back to look for an album: its ten items, and others' messages between them.


@dataclass(frozen=True)
class Address:
    channel: str
    external_id: str
    topic: str = ""
    title: str = ""
    is_group: bool = False
    account: str = ""
    thread: str = ""  # Unlike a forum's topic, it is part of one chat, whose memory it shares.


@dataclass(frozen=True)
class Sender:
    external_id: str
    name: str = ""
    username: str = ""


@dataclass(frozen=True)
class Quoted:
    """Where and when a replied-to message was sent."""

    address: Address | None  # None if the channel does not say which other chat it is from.
    external_id: str
    sent_at: datetime


@dataclass(frozen=True)
class Incoming:
    address: Address
    sender: Sender | None
    text: str
    external_id: str = ""
    sent_at: datetime = field(default_factory=timezone.now)
    is_command: bool = False
    addressed: bool = True
    attachment: str = ""
    media: Media | None = None
    description: str = ""
    forwarded: bool = False
    origin: Origin | None = None
    quote_origin: Origin | None = None  # That of the replied-to message, if it is a forward.
    quote: str = ""
    quote_of: str = ""
    quote_author: str = ""
    quoted: Quoted | None = None
    shown: "Incoming | None" = None  # The replied-to message, if that has media.
    metadata: dict[str, Any] | None = None
    remark: str = ""  # If it is set, the message is not read as a request to make a rule.
    has_siblings: bool = False  # More may come with it: it is a forward, or part of an album or a long paste.
    start_parameter: str = ""
    came_from: str = ""
    by_an_admin: bool = False  # Written to a subscriber by an admin of the channel, in its direct messages.


# Creates or locks the chat, takes its next seq, and then stores the sender, if there is one.
# It also tells whether a forward or an album is waiting, which this message may be the comment on.
# Plain SQL, because the ORM's upsert cannot add to the stored value.
# A row that was inserted rather than updated has an xmax of 0.
_NEXT_SEQ = f"""
WITH chat AS (
    INSERT INTO chats_chat AS chat
        (id, workspace_id, bot_id, channel, external_id, topic, account, title, is_group,
         last_thread, last_seq, created_at, last_message_at)
    VALUES (gen_random_uuid(), %(workspace)s, %(bot)s, %(channel)s, %(external_id)s, %(topic)s, %(account)s, %(title)s,
            %(is_group)s, nullif(%(thread)s, ''), 1, now(), coalesce(%(said_at)s, now()))
    ON CONFLICT (bot_id, channel, external_id, topic, account) DO UPDATE
    SET last_seq = chat.last_seq + 1, title = excluded.title, blocked = chat.blocked AND %(is_linked)s,
        last_message_at = greatest(chat.last_message_at, excluded.last_message_at),
        last_thread = CASE WHEN chat.last_thread IS NULL THEN excluded.last_thread ELSE %(thread)s END,
        dormant = false, created_at = CASE WHEN chat.dormant THEN now() ELSE chat.created_at END
    RETURNING id, last_seq, answered_seq
), person AS (
    INSERT INTO chats_person (id, workspace_id, bot_id, channel, external_id, name, username)
    SELECT gen_random_uuid(), %(workspace)s, %(bot)s, %(channel)s, %(sender)s::text, %(name)s, %(username)s
    FROM chat WHERE %(sender)s::text IS NOT NULL
    ON CONFLICT (bot_id, channel, external_id) DO UPDATE SET name = excluded.name, username = excluded.username
    RETURNING id, xmax = 0 AS is_new
)
SELECT id, last_seq, (SELECT id FROM person), EXISTS (
    SELECT FROM chats_message WHERE chat_id = chat.id AND seq > greatest(answered_seq, last_seq - %(lookback)s)
    AND addressed AND (forwarded OR media ->> 'album' <> '')
), EXISTS (SELECT FROM person WHERE is_new), {has_webhooks("%(workspace)s", "%(bot)s")} FROM chat
"""


@transaction.atomic(savepoint=False)
def receive(bot: Bot, incoming: Incoming) -> Message:
    """Store the message and make its turn due, together or not at all."""
    if incoming.quoted and _is_gone(bot, incoming):
        incoming = replace(incoming, quote="", quote_of="", quote_author="", shown=None)
    if has_origin := bool(incoming.origin or incoming.quote_origin):
        incoming = cast(Incoming, forward_arriving.send(Message, bot=bot, incoming=incoming)[0][1])
    if incoming.shown and not incoming.is_command:
        incoming = replace(
            incoming, media=Media("quoted", str(_stored_as_context(bot, incoming.shown, incoming.address)))
        )
    owner = {"workspace": bot.workspace_id, "bot": bot.id}
    sender = incoming.sender or Sender("")
    who = {"sender": incoming.sender and sender.external_id, "name": sender.name, "username": sender.username}
    given = vars(incoming.address) | owner | who | {"lookback": ALBUM_LOOKBACK}
    # Writing in a linked thread does not show that the bot is no longer blocked in the chat's own channel.
    given["is_linked"] = own_thread(incoming.address.thread) != incoming.address.thread
    given["said_at"] = incoming.sent_at if incoming.remark == NO_REPLY else None
    [(chat_id, seq, person_id, may_be_a_comment, is_new_person, is_heard)] = fetch(_NEXT_SEQ, given)
    over_cap = _count_against_daily_cap(bot, incoming)
    if incoming.address.is_group and incoming.media and incoming.media.album:
        addressed, over_cap = _join_album(chat_id, seq, incoming.media.album, incoming.addressed, over_cap)
        incoming = replace(incoming, addressed=addressed)
    if (incoming.has_siblings or (may_be_a_comment and incoming.addressed)) and not (incoming.is_command or over_cap):
        first = join_action(chat_id, person_id, incoming.sent_at, addressed=incoming.addressed)
        if first and not incoming.addressed:
            incoming, over_cap = replace(incoming, addressed=True), first.over_cap and Message.Cap.OVER
    if incoming.came_from:
        _note_link(chat_id, incoming)
    message = Message.objects.create(
        workspace_id=bot.workspace_id,
        chat_id=chat_id,
        seq=seq,
        thread=incoming.address.thread,
        role=Message.Role.USER,
        kind=Message.Kind.COMMAND if incoming.is_command else Message.Kind.DIALOG,
        text=incoming.text,
        external_id=incoming.external_id,
        sent_at=incoming.sent_at,
        person_id=person_id,
        addressed=incoming.addressed,
        over_cap=over_cap,
        attachment=incoming.attachment,
        media=incoming.media and asdict(incoming.media),
        description=incoming.description,
        forwarded=incoming.forwarded,
        forwarded_from=incoming.origin.label if incoming.origin else "",
        forwards_own_words=bool(incoming.origin and incoming.origin.author == sender.external_id),
        written_at=incoming.origin.written_at if incoming.origin else None,
        quote=incoming.quote,
        quote_of=incoming.quote_of,
        quote_author=incoming.quote_author,
        metadata=incoming.metadata,
        remark=incoming.remark,
    )
    if has_origin:
        forward_stored.send(Message, bot=bot, incoming=incoming, message=message)
    if is_heard:
        channel = incoming.address.channel
        message_received.send(Message, bot=bot, channel=channel, message=message, is_new_person=is_new_person)
    if incoming.addressed:
        enqueue(TURN, chat_id, bot.workspace_id, delay=SIBLING_WAIT if incoming.has_siblings else 0)
    return message


def topics_at(bot: Bot, address: Address) -> QuerySet[Chat]:
    """The chats with this address, whatever their topic."""
    place = {"channel": address.channel, "external_id": address.external_id, "account": address.account}
    return Chat.objects.filter(bot=bot, **place)


def chats_at(bot: Bot, address: Address) -> QuerySet[Chat]:
    """The one chat with this address, if it is stored."""
    return topics_at(bot, address).filter(topic=address.topic)


def _stored_as_context(bot: Bot, shown: Incoming, address: Address) -> UUID:
    """Stores a replied-to message unless it is known. A group's privacy mode hides it until somebody replies to it."""
    same = Message.objects.filter(chat__in=chats_at(bot, address), external_id=shown.external_id)
    if stored := same.filter(sent_at=shown.sent_at).order_by("-seq").values_list("id", flat=True).first():
        return stored
    media = shown.media and replace(shown.media, album="")
    return receive(
        bot, replace(shown, address=address, addressed=False, media=media, shown=None, has_siblings=False)
    ).id


def _join_album(chat_id: UUID, seq: int, album: str, addressed: bool, cap: int) -> tuple[bool, int]:
    """Treats a whole album as addressed to the bot, although only one item has the caption that mentions the bot."""
    siblings = Message.objects.filter(chat_id=chat_id, seq__gt=seq - ALBUM_LOOKBACK, media__album=album)
    if addressed:
        earlier = siblings.filter(seq__gt=F("chat__answered_seq"), addressed=False)
        earlier.update(addressed=True, over_cap=cap and Message.Cap.OVER)
        return True, cap
    for its_cap in siblings.filter(addressed=True).values_list("over_cap", flat=True)[:1]:
        return True, its_cap and Message.Cap.OVER
    return False, cap


def _note_link(chat_id: UUID, incoming: Incoming) -> None:
    first = Coalesce(NullIf("came_from", Value("")), Value(incoming.came_from), output_field=TextField())
    Chat.objects.filter(id=chat_id).update(came_from=first, start_parameter=incoming.start_parameter)


def _count_against_daily_cap(bot: Bot, incoming: Incoming) -> int:
    if incoming.is_command or not incoming.addressed or incoming.remark == NO_REPLY:
        return Message.Cap.WITHIN
    user_id, address = incoming.sender.external_id if incoming.sender else "", incoming.address
    return count_message(bot, address.channel, user_id=user_id, chat_key=f"{address.external_id} {address.topic}")


def _is_gone(bot: Bot, incoming: Incoming) -> bool:
    """Replying to a message must not bring what was erased, or a command's output, back into the prompt."""
    return any(gone for _, gone in quote_arriving.send(Message, bot=bot, incoming=incoming, quoted=incoming.quoted))
