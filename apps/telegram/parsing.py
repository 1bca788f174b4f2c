"""Converting a Telegram message to an `Incoming`."""

import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from apps.assistant.command_parsing import parse_command
from apps.chats.intake import LONGEST_QUOTE, Address, Incoming, Quoted, Sender
from apps.chats.origins import Origin
from apps.core.rich_text import words_in
from apps.core.text import one_line, without_tokens
from apps.core.uploads import tidy_name
from apps.telegram.addresses import address_of, address_seen_by
from apps.telegram.files import media_in
from apps.telegram.updates import Post, Press

LONG_PASTE = 3000  # Clients cut a long paste at a break somewhat short of 4,096, and send the rest right after.
# An animation comes with a document, and a venue with a location, so the more exact kind is listed first.
ATTACHMENTS = (
    *("photo", "live_photo", "animation", "video", "video_note", "voice", "audio", "document", "sticker", "story"),
    *("paid_media", "venue", "location", "contact", "poll", "checklist", "dice", "game"),
)


@dataclass(frozen=True)
class Identity:
    """The bot's Telegram id and username."""

    id: int
    username: str


def read_post(post: Post, me: Identity) -> Incoming | None:
    """None for service messages, channels, and other bots in a group, which could keep a dialog going forever."""
    address, author = address_of(post), post.author
    text, attachment = _text_of(post), next((kind for kind in ATTACHMENTS if kind in post.others), "")
    if address is None or author is None or not (text or attachment):
        return None
    is_group = address.is_group
    if is_group and author.is_bot:
        return None

    # Telegram makes every message of a forum topic a reply to the one that opened the topic.
    replied = post.reply_to_message
    if replied and "forum_topic_created" in replied.others:
        replied = None
    quoted_author = replied.author if replied else None
    quote = post.quote.text if post.quote else _text_of(replied) if replied else ""
    answers_me = bool(quoted_author and quoted_author.id == me.id)
    if quote and quoted_author and is_group:
        quote = f"{'Bot' if answers_me else one_line(quoted_author.name)}: {quote}"

    forwarded = post.forward_origin is not None or post.is_automatic_forward
    command = None if forwarded or attachment else parse_command(text)
    named = bool(command and command.recipient == me.username.lower())
    ours = bool(command and command.is_known and (named or not command.recipient))
    addressed = not is_group or ours or named or answers_me or (not forwarded and _mentions(post, text, me))

    media = media_in(post, attachment)
    shown = replied and addressed and not (attachment or answers_me) and read_post(replied, me)
    shown = shown if shown and shown.media and not shown.by_an_admin else None
    quoted, quoted_id = _quoted_in(post, replied, address) if quote or shown else (None, "")
    there = quoted and quoted.address
    is_from_here = there and (there.external_id, there.account) == (address.external_id, address.account)
    return Incoming(
        address=address,
        sender=Sender(str(author.id), one_line(author.name), one_line(author.username)),
        text=text,
        external_id=str(post.message_id),
        sent_at=datetime.fromtimestamp(post.date, UTC),
        is_command=bool(ours and command and command.is_run_by_code),
        addressed=addressed,
        attachment=attachment.replace("_", " "),
        media=media and replace(media, name=PurePosixPath(media.name).suffix[:10]),
        description=tidy_name(media.name or "file") if media and media.kind == "document" else "",
        forwarded=forwarded,
        origin=_origin_of(post),
        quote_origin=_origin_of(replied) if replied and quoted else None,
        quote=without_tokens(quote)[:LONGEST_QUOTE],
        quote_of=quoted.external_id if quoted and is_from_here else "",
        quote_author=quoted_id,
        quoted=quoted,
        shown=shown,
        has_siblings=post.media_group_id is not None or len(text) >= LONG_PASTE,
        by_an_admin=bool(address.account) and str(author.id) != address.external_id,
    )


def read_press(press: Press, me: Identity) -> Incoming | None:
    """Turns a button press into the command that the button carries, as if the user had typed it."""
    if press.message is None or not press.data.startswith(("/rules ", "/reminders ")):
        return None
    place = press.message.model_dump(
        include={"message_id", "chat", "message_thread_id", "is_topic_message", "direct_messages_topic"}
    )
    post = Post.model_validate(place | {"from": press.user, "text": press.data, "date": int(time.time())})
    incoming = read_post(post, me)
    return replace(incoming, external_id="") if incoming and not incoming.by_an_admin else None


def _origin_of(post: Post) -> Origin | None:
    if (origin := post.forward_origin) is None:
        return None
    author = str(origin.author.id) if origin.author else ""
    return Origin(author, one_line(origin.sender_user_name), datetime.fromtimestamp(origin.date, UTC))


def _quoted_in(post: Post, replied: Post | None, here: Address) -> tuple[Quoted | None, str]:
    """The replied-to message, and its author's id."""
    quoted, author = None, None
    if other := post.external_reply:
        there = address_seen_by(post.author, other.chat) if post.author and other.chat and other.message_id else None
        quoted = Quoted(there, str(other.message_id or ""), datetime.fromtimestamp(other.origin.date, UTC))
        author = other.origin.author
    elif replied:
        quoted = Quoted(here, str(replied.message_id), datetime.fromtimestamp(replied.date, UTC))
        author = replied.author
    return quoted, str(author.id) if author else ""


def _with_quotes_marked(post: Post) -> str:
    """Each line that its sender set as a quotation gets "> ", so that it is not taken for their own words."""
    quotes = sorted((one.offset, one.length) for one in post.entities if one.type.endswith("blockquote"))
    units, parts, position = post.text.encode("utf-16-le"), [], 0
    for offset, length in quotes:
        start, end = max(2 * offset, position), max(2 * (offset + length), position)
        before, quoted = (units[a:b].decode("utf-16-le", "replace") for a, b in ((position, start), (start, end)))
        parts += [before.removesuffix("\n")] * bool(before) + [f"> {line}" for line in quoted.splitlines()]
        position = end + 2 * (units[end : end + 2] == b"\n\0")
    return "\n".join([*parts, units[position:].decode("utf-16-le", "replace")])


def _mentions(post: Post, text: str, me: Identity) -> bool:
    by_name = re.search(rf"(?<![\w/])@{re.escape(me.username)}(?![A-Za-z0-9_])", text, re.IGNORECASE)
    return bool(by_name) or any(entity.user and entity.user.id == me.id for entity in post.entities)


def _text_of(post: Post) -> str:
    sticker = post.others.get("sticker")
    emoji = sticker.get("emoji") if isinstance(sticker, dict) else None
    text = _with_quotes_marked(post) or words_in(post.rich_message) or (emoji if isinstance(emoji, str) else "")
    return without_tokens(text).strip()
