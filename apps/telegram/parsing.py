"""From a Telegram message to what the chat stores."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from apps.assistant.syntax import parse_command
from apps.chats.intake import Address, Incoming, Sender
from apps.chats.models import ChannelName
from apps.core.text import TELEGRAM_TOKEN, one_line
from apps.telegram.updates import Post

GROUPS = ("group", "supergroup")
LONG_PASTE = 3000  # Clients cut a long paste at a break somewhat short of 4,096, and send the rest right after.
LONGEST_QUOTE = 4096
# An animation comes with a document, and a venue with a location, so the more exact kind is listed first.
ATTACHMENTS = (
    *("photo", "live_photo", "animation", "video", "video_note", "voice", "audio", "document", "sticker", "story"),
    *("paid_media", "venue", "location", "contact", "poll", "checklist", "dice", "game"),
)


@dataclass(frozen=True)
class Identity:
    """The bot, as Telegram's users know it."""

    id: int
    username: str


def read_post(post: Post, me: Identity) -> Incoming | None:
    """None for service messages, channels, and other bots in a group, which could keep a dialog going forever."""
    is_group, author = post.chat.type in GROUPS, post.author
    text, attachment = _text_of(post), next((kind for kind in ATTACHMENTS if kind in post.others), "")
    if author is None or not (text or attachment) or not (is_group or post.chat.type == "private"):
        return None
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
    is_command = bool(command and command.is_known and (named or not command.recipient))
    addressed = not is_group or is_command or named or answers_me or (not forwarded and _mentions(post, text, me))

    topic = str(post.message_thread_id or "") if post.is_topic_message else ""
    return Incoming(
        address=Address(ChannelName.TELEGRAM, str(post.chat.id), topic, one_line(post.chat.name), is_group),
        sender=Sender(str(author.id), one_line(author.name), one_line(author.username)),
        text=text,
        external_id=str(post.message_id),
        sent_at=datetime.fromtimestamp(post.date, UTC),
        is_command=is_command,
        addressed=addressed,
        attachment=attachment.replace("_", " "),
        forwarded=forwarded,
        quote=TELEGRAM_TOKEN.sub("[token]", quote)[:LONGEST_QUOTE],
        quote_of=str(replied.message_id) if replied and quote else "",
        quote_author=str(quoted_author.id) if quoted_author and quote else "",
        has_siblings=post.media_group_id is not None or len(text) >= LONG_PASTE,
    )


def _mentions(post: Post, text: str, me: Identity) -> bool:
    by_name = re.search(rf"(?<![\w/])@{re.escape(me.username)}(?![A-Za-z0-9_])", text, re.IGNORECASE)
    return bool(by_name) or any(entity.user and entity.user.id == me.id for entity in post.entities)


def _text_of(post: Post) -> str:
    sticker = post.others.get("sticker")
    emoji = sticker.get("emoji") if isinstance(sticker, dict) else None
    text = post.text or _blocks(post.rich_message) or (emoji if isinstance(emoji, str) else "")
    return TELEGRAM_TOKEN.sub("[token]", text).strip()


def _blocks(node: Any) -> str:
    """The words of a rich message, one block a line."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(_blocks, node)))
    if not isinstance(node, dict):
        return ""
    rows = node.get("cells")
    table = [" | ".join(map(_inline, row)) for row in rows if isinstance(row, list)] if isinstance(rows, list) else []
    inner = [_blocks(node.get(key)) for key in ("blocks", "items")]
    around = [_inline(node.get(key)) for key in ("caption", "credit")]
    return "\n".join(filter(None, [_inline(node.get("summary")), _inline(node), *table, *inner, *around]))


def _inline(node: Any) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if isinstance(node, dict):
        return _inline(node.get("text") or node.get("expression") or node.get("alternative_text"))
    return node if isinstance(node, str) else ""
