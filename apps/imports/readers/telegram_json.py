"""Telegram Desktop's result.json, of one chat or a whole account."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import ijson

from apps.core.formatting import QUOTE_EDGE, is_quote, with_marks, with_quotes
from apps.core.rich_text import words_in
from apps.core.sandbox import Unreadable
from apps.core.shared_things import buttons_in_words, in_words, lines
from apps.imports.readers.bounds import BoundedJson
from apps.imports.readers.records import UNNUMBERED, Exporter, Heading, Record, Said, as_id, as_name, as_text
from apps.imports.readers.texts import Text

Json = dict[str, Any]
Events = Iterator[tuple[str, str, Any]]

# Until 2021 an id was a bare number, with this offset added once for a user and twice for a chat.
OLD_SHIFT = 2**32

_CHATS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGES = {f"{chat}.messages".lstrip(".") for chat in _CHATS}
_A_MESSAGE = {f"{messages}.item" for messages in _MESSAGES}
_OF_A_CHAT = {f"{chat}.{key}".lstrip(".") for chat in _CHATS for key in ("id", "name", "type")}
_ATTACHMENTS = {"voice_message": "voice", "video_message": "video note", "video_file": "video", "audio_file": "audio"}
_OTHER_KINDS = {"photo": "photo", "file": "document", "poll": "poll", "todo_list": "checklist", "place_name": "venue"}
_OTHER_KINDS |= {"contact_information": "contact", "location_information": "location", "game_title": "game"}
_OTHER_KINDS |= {"invoice_information": "invoice", "giveaway_information": "giveaway", "giveaway_results": "giveaway"}
_OTHER_KINDS |= {"paid_stars_amount": "paid media"}
_PEER = re.compile(r"(user|channel|chat|)(-?\d+)", re.IGNORECASE)


def read_export(text: Text, zone: ZoneInfo) -> Iterator[Record]:
    chats = 0
    with text.open_as_json() as file:
        for record in _records(_events(file), zone):
            chats += isinstance(record, Heading)
            yield record
    if not chats:
        raise Unreadable("export_unknown")


def _events(file: BoundedJson) -> Events:
    """ijson's own `use_float` is left off, because it refuses the unsigned 64-bit ids of some service messages."""
    for where, event, value in ijson.parse(file):
        yield where, event, float(value) if event == "number" and isinstance(value, Decimal) else value


def _records(events: Events, zone: ZoneInfo) -> Iterator[Record]:
    chat: Json = {}
    for where, event, value in events:
        prefix = where.lower()
        if prefix in _A_MESSAGE and event == "start_map" and "count" in chat:
            given = _object_at(where, events)
            chat["count"] += 1
            chat["is_old"] = chat.get("is_old") or _is_shifted(given.get("from_id") or given.get("actor_id"))
            if message := _message(given, zone, chat["count"]):
                yield message
        elif prefix in _MESSAGES and event == "start_array":
            chat["count"] = 0
        elif prefix in _OF_A_CHAT and event in ("string", "number"):
            chat[prefix.rpartition(".")[2]] = as_name(value)
        elif prefix == "personal_information.user_id" and event in ("string", "number"):
            yield Exporter(as_name(value))
        elif prefix in _CHATS and event == "end_map":
            if "count" in chat and (chat["count"] or chat.keys() & {"id", "type"}):
                number = chat.get("id", "")
                number = str(int(number) % OLD_SHIFT) if chat.get("is_old") and number.isdecimal() else number
                yield Heading(number, chat.get("name", ""), chat.get("type", "").lower())
            chat = {}


def _object_at(prefix: str, events: Events) -> Json:
    builder = ijson.ObjectBuilder()
    builder.event("start_map", None)
    for where, event, value in events:
        if event == "end_map" and where == prefix:
            break
        builder.event(event, value.lower() if event == "map_key" else value)
    return dict(builder.value)


def _message(given: Json, zone: ZoneInfo, number: int) -> Said | None:
    """Parse one message. Return None for a service message."""
    if str(given.get("type")).lower() in ("service", "unsupported"):
        return None
    try:
        kind = given.get("media_type") or next((name for key, name in _OTHER_KINDS.items() if key in given), "")
        text = _text(given.get("text")) or words_in(given.get("rich_message"))
        buttons = (one | {"url": _address_of(one)} for row in given.get("inline_bot_buttons") or () for one in row)
        return Said(
            id=as_id(given["id"]),
            at=_time(given, zone).timestamp(),
            text=as_text(lines(text, _attached(kind, given), buttons_in_words(buttons))),
            sender=_sender(given),
            name=as_name(given.get("from")),
            attachment=kind and as_name(_ATTACHMENTS.get(kind, kind)),
            forwarded="forwarded_from" in given,
            origin_id=_sender({"from_id": given.get("forwarded_from_id")}),
            origin_name=as_name(given.get("forwarded_from")),
            reply_to=as_name(given["reply_to_message_id"]) if "reply_to_message_id" in given else "",
        )
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, OSError):
        raise Unreadable("export_bad_message", f"(#{number}, id {as_name(given.get('id'))[:20] or '?'})") from None


def _text(text: Any) -> str:
    def marked(part: Json) -> str:
        words = part.get("text", "").replace(QUOTE_EDGE, "")
        return f"{QUOTE_EDGE}{words}{QUOTE_EDGE}" if is_quote(part) else with_marks(part, words)

    parts = [text] if isinstance(text, str) else text or ()
    return with_quotes("".join(marked({"text": part} if isinstance(part, str) else part) for part in parts))


def _address_of(button: Json) -> Any:
    return button.get("data") if button.get("type") in ("url", "auth", "web_view", "simple_web_view") else None


def _attached(kind: str, given: Json) -> str:
    """The attachment's words. What was shared is converted to the shape that the Bot API gives it."""
    thing: Any = next((given[key] for key, name in _OTHER_KINDS.items() if name == kind and given.get(key)), {})
    match kind:
        case "sticker" | "document":
            return as_name(given.get("sticker_emoji") or given.get("file_name"))
        case "audio_file":
            return " – ".join(filter(None, (as_name(given.get(key)) for key in ("performer", "title"))))
        case "venue":
            thing = {"title": thing, "address": given.get("address"), "location": given.get("location_information")}
        case "game":
            thing = {"title": thing, "description": given.get("game_description"), "text": given.get("game_link")}
        case "poll" | "checklist":
            title, answers = _text(thing.get("question") or thing.get("title")), thing.get("answers") or ()
            items = [{"text": _text(one.get("text")), "voter_count": one.get("voters")} for one in answers]
            if kind == "checklist":  # An export does not tell which tasks are done.
                return lines(title, *(f"- {one['text']}" for one in items))
            thing = {"question": title, "options": items, "is_closed": thing.get("closed")}
        case "invoice":
            thing = json.loads(thing) if isinstance(thing, str) else thing  # Telegram Desktop writes it as a string.
            thing = thing | {"total_amount": thing.get("amount")}
        case "giveaway":
            prizes = {
                "prize_star_count": thing.get("stars") or None,
                "prize_description": thing.get("additional_prize"),
            }
            thing = prizes | {"premium_subscription_month_count": thing.get("months")}
    return in_words(kind, thing)


def _time(given: Json, zone: ZoneInfo) -> datetime:
    """A message's time. Exports before 2022 have only the exporter's local time, so the bot's zone is assumed."""
    if seconds := given.get("date_unixtime"):
        moment = datetime.fromtimestamp(int(seconds), UTC)
    else:
        moment = datetime.fromisoformat(given["date"])
    if not 1970 <= moment.year < 3000:
        raise ValueError
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _sender(given: Json) -> str:
    """The sender's id as the Bot API writes it: a user's number, or a channel's or group's with its prefix."""
    sender = given.get("from_id")
    if _is_shifted(sender):
        shifts, number = divmod(given["from_id"], OLD_SHIFT)
        return f"{'-100' if shifts > 1 else ''}{number}"
    if found := _PEER.fullmatch(sender := as_name(sender)):
        return {"channel": "-100", "chat": "-"}.get(found[1].lower(), "") + found[2]
    return sender or ((name := as_name(given.get("from"))) and UNNUMBERED + name)


def _is_shifted(sender: Any) -> bool:
    return isinstance(sender, int) and sender > OLD_SHIFT
