"""Which of our chats a Telegram message belongs to, and back.

Each topic of a forum is a chat. The topics of a private chat are its threads, since they are all one person's.

Telegram keeps the direct messages of all a channel's subscribers in one supergroup, with a topic for each. Here each
topic is a private chat with the subscriber's id, and the supergroup's id is its `account`.
"""

from typing import Any

from apps.chats.intake import Address
from apps.chats.models import Chat
from apps.core.text import one_line
from apps.telegram.apps import TELEGRAM
from apps.telegram.updates import Party, Post

GROUPS = ("group", "supergroup")


def address_of(post: Post) -> Address | None:
    """None for a channel, and for a message among its direct messages that names no subscriber."""
    chat = post.chat
    if direct := post.direct_messages_topic:
        subscriber = direct.user or Party(id=direct.topic_id)
        title = one_line(subscriber.name)
        return Address(TELEGRAM, str(subscriber.id), str(direct.topic_id), title, account=str(chat.id))
    if chat.is_direct_messages or chat.type not in (*GROUPS, "private"):
        return None
    topic = str(post.message_thread_id or "") if post.is_topic_message else ""
    if chat.type in GROUPS:
        return Address(TELEGRAM, str(chat.id), topic, one_line(chat.name), is_group=True)
    return Address(TELEGRAM, str(chat.id), title=one_line(chat.name), thread=topic)


def address_seen_by(user: Party, chat: Party) -> Address:
    """For a chat that Telegram names without a topic. Of direct messages, a subscriber sees only their own."""
    if chat.is_direct_messages:
        return Address(TELEGRAM, str(user.id), str(user.id), account=str(chat.id))
    return Address(TELEGRAM, str(chat.id), is_group=chat.type != "private")


def destination_of(chat: Chat | Address, thread: str = "") -> dict[str, Any]:
    """The parameters that send a message to the chat."""
    topic = int(chat.topic or thread or 0) or None
    if chat.account:
        return {"chat_id": int(chat.account), "direct_messages_topic_id": topic}
    return {"chat_id": int(chat.external_id), "message_thread_id": topic}
