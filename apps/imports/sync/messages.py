"""What one of Telethon's messages holds, in words."""

from typing import Any

from apps.core.formatting import Node, formatted, is_shown_in
from apps.core.rich_text import words_in
from apps.core.shared_things import buttons_in_words, in_words, lines, note

_FILES = {"sticker": "sticker", "voice": "voice", "video_note": "video note", "gif": "animation"}
_FILES |= {name: name for name in ("video", "audio", "photo", "document")}


def content_of(message: Any) -> tuple[str, str]:
    """The kind of its attachment, and its text."""
    attachment, shared = _attachment(message)
    return attachment, _text(message, shared)


def _text(message: Any, shared: str) -> str:
    text = message.rich_message and words_in(message.rich_message.to_dict())
    text = text or formatted(message.message or "", _dicts(message.entities))
    address = getattr(getattr(message.media, "webpage", None), "url", None)
    preview = address and not is_shown_in(address, text) and note("link preview", address)
    rows = message.reply_markup.rows if _type_of(message.reply_markup) == "ReplyInlineMarkup" else []
    return lines(text, shared, preview, buttons_in_words(one for row in rows for one in _dicts(row.buttons)))


def _attachment(message: Any) -> tuple[str, str]:
    """Its kind, and its words."""
    if not (media := message.media) or _type_of(media) in ("WebPage", "Empty"):
        return "", ""
    if kind := next((name for kind, name in _FILES.items() if getattr(message, kind)), ""):
        file = message.file
        title = " – ".join(filter(None, (file.performer, file.title))) if kind == "audio" else ""
        return kind, (file.emoji or "") if kind == "sticker" else title or (kind == "document" and file.name) or ""
    kind, thing = _as_the_bot_api_has_it(media)
    return kind.replace("_", " "), in_words(kind, thing)


def _as_the_bot_api_has_it(media: Any) -> tuple[str, Node]:
    match _type_of(media):
        case "Venue":
            return "venue", media.to_dict() | {"location": _point(media.geo)}
        case "Geo" | "GeoLive":
            return "location", _point(media.geo)
        case "Contact":
            return "contact", media.to_dict()
        case "Poll":
            votes = {one.option: one.voters for one in getattr(media.results, "results", None) or ()}
            options = [_words("text", one.text) | {"voter_count": votes.get(one.option)} for one in media.poll.answers]
            return "poll", _words("question", media.poll.question) | {
                "options": options,
                "is_closed": media.poll.closed,
            }
        case "ToDo":
            done = {one.id for one in media.completions or ()}
            tasks = [_words("text", one.title) | {"completion_date": one.id in done} for one in media.todo.list]
            return "checklist", _words("title", media.todo.title) | {"tasks": tasks}
        case "Dice":
            return "dice", {"emoji": media.emoticon, "value": media.value}
        case "Game":
            return "game", media.game.to_dict()
        case "Invoice":
            return "invoice", media.to_dict()
        case "Giveaway" | "GiveawayResults":
            prizes = {"prize_star_count": media.stars, "premium_subscription_month_count": media.months}
            return "giveaway", prizes | {"prize_description": media.prize_description}
    return _type_of(media).lower(), {}


def _type_of(thing: Any) -> str:
    return type(thing).__name__.removeprefix("MessageMedia")


def _point(geo: Any) -> Node:
    return {"latitude": geo.lat, "longitude": geo.long} if _type_of(geo) == "GeoPoint" else {}


def _words(key: str, text: Any) -> Node:
    return {key: text.text, f"{key}_entities": _dicts(text.entities)}


def _dicts(things: Any) -> list[Node]:
    return [one.to_dict() for one in things or ()]
