"""What a Telegram message holds, in words. A field that is not known here is named as left out."""

from apps.core.formatting import formatted, is_shown_in, moment_in_words, nodes
from apps.core.rich_text import words_in
from apps.core.shared_things import WRITERS, buttons_in_words, in_words, lines, money, note, party_in_words
from apps.core.text import one_line, shorten
from apps.telegram.updates import Content, Post

LONGEST_TITLE = 200
UNSUPPORTED = "unsupported"

# An animation also comes as a document. A live photo also comes as a photo, which a model can see.
FILES = ("photo", "live_photo", "animation", "video", "video_note", "voice", "audio", "document", "paid_media")
# These join the dialog without an answer, since nobody expects one to each tick of a checklist.
UNANSWERED = (
    *("checklist_tasks_done", "checklist_tasks_added", "poll_option_added", "poll_option_deleted"),
    *("successful_payment", "refunded_payment", "gift_upgrade_sent"),
)
_EVENTS = """
new_chat_members new_chat_member new_chat_participant left_chat_member left_chat_participant chat_owner_left
chat_owner_changed new_chat_title new_chat_photo delete_chat_photo group_chat_created supergroup_chat_created
channel_chat_created message_auto_delete_timer_changed pinned_message connected_website write_access_allowed
proximity_alert_triggered boost_added chat_background_set direct_message_price_changed paid_message_price_changed
forum_topic_created forum_topic_edited forum_topic_closed forum_topic_reopened general_forum_topic_hidden
general_forum_topic_unhidden giveaway_created giveaway_completed managed_bot_created suggested_post_approved
suggested_post_approval_failed suggested_post_declined suggested_post_paid suggested_post_refunded video_chat_scheduled
video_chat_started video_chat_ended video_chat_participants_invited community_chat_added community_chat_removed
"""
# Telegram's own announcements about the chat, in which nobody says anything.
EVENTS = frozenset(_EVENTS.split())
# These tell about a message, or are older forms that Telegram still sends beside the fields that are read here.
_NOT_CONTENT = frozenset(
    {"sender_business_bot", "guest_bot_caller_user", "guest_bot_caller_chat", "forward_from", "forward_from_chat"}
    | {"user_shared", "reply_to_story", "via_bot", "suggested_post_info", "reply_markup", "link_preview_options"}
)


def is_event(post: Post) -> bool:
    return bool(post.migrate_to_chat_id or post.migrate_from_chat_id or EVENTS.intersection(post.others))


def attachment_of(post: Post) -> str:
    """The name of the field that holds the message's content, unless that is only text."""
    if known := kind_in(post):
        return known
    if post.rich_message or (post.text and not post.caption):
        return ""
    return next(iter(_unknown(post)), "" if post.text else UNSUPPORTED)


def kind_in(content: Content) -> str:
    return next((kind for kind in (*FILES, *WRITERS) if kind in content.others), "")


def title_of(post: Post, attachment: str) -> str:
    """The name of a track or a video. A document's name goes with its file."""
    file = post.others.get(attachment)
    if attachment not in ("audio", "video", "animation") or not isinstance(file, dict):
        return ""
    title = " – ".join(str(file[key]) for key in ("performer", "title") if file.get(key))
    return shorten(one_line(title or str(file.get("file_name") or "")), LONGEST_TITLE)


def said_in(post: Post) -> str:
    """The sender's text or caption."""
    return formatted(post.text, [one.model_dump() for one in post.entities]) or words_in(post.rich_message)


def text_of(post: Post) -> str:
    """The text, then what was shared, then notes on whatever else the message shows."""
    others, attachment = post.others, attachment_of(post)
    rows = _within(others, "reply_markup").get("inline_keyboard")
    buttons = [button for row in rows for button in nodes(row)] if isinstance(rows, list) else []
    suggested = _within(others, "suggested_post_info")
    price = _within(suggested, "price")
    terms = (money(price.get("amount"), price.get("currency")), moment_in_words(suggested.get("send_date")))
    text = lines(with_shared(said_in(post), post), buttons_in_words(buttons))
    notes = (
        note("suggested post", suggested and (", ".join(filter(None, terms)) or "free")),
        note("via", party_in_words(_within(others, "via_bot"))),
        note("signed", others.get("author_signature")),
    )
    left_out = ", ".join(kind.replace("_", " ") for kind in _unknown(post) if kind != attachment)
    return lines(text and lines(text, *notes), note("left out", left_out))


def with_shared(text: str, content: Content) -> str:
    kind, preview = kind_in(content), _within(content.others, "link_preview_options")
    address = "" if preview.get("is_disabled") else str(preview.get("url") or "")
    hidden = address and not is_shown_in(address, text) and note("link preview", address)
    return lines(text, in_words(kind, content.others.get(kind)), hidden)


def _unknown(post: Post) -> list[str]:
    """Content comes as an object or a list. A new number or flag only tells something about the message."""
    held = (name for name, value in post.others.items() if isinstance(value, dict | list))
    known = {*FILES, *WRITERS, *EVENTS, *_NOT_CONTENT}
    return [one_line(name)[:40] for name in held if name not in known]


def _within(fields: dict[str, object], name: str) -> dict[str, object]:
    return found if isinstance(found := fields.get(name), dict) else {}
