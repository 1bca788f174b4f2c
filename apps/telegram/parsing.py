"""Converting a Telegram message to an `Incoming`."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from apps.assistant.command_parsing import parse_command
from apps.chats.intake import LONGEST_QUOTE, Address, Incoming, Quoted, Sender
from apps.chats.origins import Origin
from apps.core.text import one_line, shorten, without_tokens
from apps.core.uploads import tidy_name
from apps.telegram import updates
from apps.telegram.addresses import address_of, address_seen_by
from apps.telegram.contents import UNANSWERED, attachment_of, is_event, said_in, text_of, title_of
from apps.telegram.files import media_in
from apps.telegram.quoting import quote_in, replied_by
from apps.telegram.updates import Post

LONG_PASTE = 3000  # Clients cut a long paste at a break somewhat short of 4,096, and send the rest right after.


@dataclass(frozen=True)
class Identity:
    """The bot's Telegram id and username."""

    id: int
    username: str


def read_post(post: Post, me: Identity) -> Incoming | None:
    """None for service messages, channels, and other bots in a group, which could keep a dialog going forever."""
    address, author = address_of(post), post.author
    if address is None or author is None or is_event(post):
        return None
    is_group = address.is_group
    if author.id == me.id or (is_group and author.is_bot):
        return None

    text, attachment, replied = text_of(post), attachment_of(post), replied_by(post)
    if not (text.strip() or attachment):
        return None
    quoted_author = replied.author if replied else None
    answers_me = bool(quoted_author and quoted_author.id == me.id)
    quote = quote_in(post, replied, is_mine=answers_me).strip()
    if quote and quoted_author and is_group:
        quote = f"{'Bot' if answers_me else one_line(quoted_author.name)}: {quote}"

    forwarded = post.forward_origin is not None or post.is_automatic_forward
    plain = post.text or said_in(post)
    command = None if forwarded or attachment or text.startswith(">") else parse_command(plain)
    named = bool(command and command.recipient == me.username.lower())
    ours = bool(command and command.is_known and (named or not command.recipient))
    addressed = not is_group or ours or named or answers_me or (not forwarded and _mentions(post, plain, me))
    addressed = addressed and attachment not in UNANSWERED
    is_command = bool(ours and command and command.is_run_by_code)

    media = media_in(post, attachment)
    title = without_tokens(title_of(post, attachment))
    description = tidy_name(media.name or "file") if media and media.kind == "document" else title
    shown = replied and addressed and not (attachment or answers_me) and read_post(replied, me)
    shown = shown if shown and shown.media and not shown.by_an_admin else None
    quoted, quoted_id = _quoted_in(post, replied, address) if quote or shown else (None, "")
    there = quoted and quoted.address
    is_from_here = there and (there.external_id, there.account) == (address.external_id, address.account)
    return Incoming(
        address=address,
        sender=Sender(str(author.id), one_line(author.name), one_line(author.username)),
        text=without_tokens(plain if is_command else text).strip(),
        external_id=str(post.message_id),
        sent_at=datetime.fromtimestamp(post.date, UTC),
        is_command=is_command,
        addressed=addressed,
        attachment=attachment.replace("_", " "),
        media=media and replace(media, name=PurePosixPath(media.name).suffix[:10]),
        description=description,
        forwarded=forwarded,
        origin=_origin_of(post.forward_origin),
        quote_origin=_origin_of(_first_sent(post, replied)) if quoted else None,
        quote=shorten(without_tokens(quote), LONGEST_QUOTE),
        quote_of=quoted.external_id if quoted and is_from_here else "",
        quote_author=quoted_id,
        quoted=quoted,
        shown=shown,
        has_siblings=post.media_group_id is not None or post.forward_origin is not None or len(plain) >= LONG_PASTE,
        by_an_admin=bool(address.account) and str(author.id) != address.external_id,
    )


def _origin_of(origin: updates.Origin | None) -> Origin | None:
    if origin is None:
        return None
    author = str(origin.author.id) if origin.author else ""
    return Origin(author, one_line(origin.sender_user_name), datetime.fromtimestamp(origin.date, UTC), origin.label)


def _first_sent(post: Post, replied: Post | None) -> updates.Origin | None:
    return post.external_reply.origin if post.external_reply else replied.forward_origin if replied else None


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


def _mentions(post: Post, text: str, me: Identity) -> bool:
    by_name = re.search(rf"(?<![\w/])@{re.escape(me.username)}(?![A-Za-z0-9_])", text, re.IGNORECASE)
    in_rich_text = post.rich_message and re.search(rf"\(tg://user\?id={me.id}\b", text)
    return bool(by_name or in_rich_text) or any(entity.user and entity.user.id == me.id for entity in post.entities)
