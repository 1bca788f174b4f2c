"""Telegram Desktop's result.json, read as a stream. This runs in the sandbox, without Django.

It yields each chat's messages and then the chat, since a file that was saved again may have its keys in any order.
"""

import codecs
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

import ijson

from apps.core.rich_text import words_in
from apps.core.sandbox import Unreadable
from apps.core.text import clean_text, one_line, without_tokens

Json = dict[str, Any]

PROGRESS_EVERY = 5000
LONGEST_NAME = 255

_CHATS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGES = {f"{chat}.messages".lstrip(".") for chat in _CHATS}
_A_MESSAGE = {f"{messages}.item" for messages in _MESSAGES}
_OF_A_CHAT = {f"{chat}.{key}".lstrip(".") for chat in _CHATS for key in ("id", "name", "type")}
_ATTACHMENTS = {"voice_message": "voice", "video_message": "video note", "video_file": "video", "audio_file": "audio"}
_OTHER_KINDS = {"photo": "photo", "file": "document", "poll": "poll"}
_OTHER_KINDS |= {"contact_information": "contact", "location_information": "location"}


class _AsUtf8:
    """PowerShell and Notepad save UTF-16, or add a byte order mark."""

    def __init__(self, file: io.BufferedReader) -> None:
        wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self._text: IO[str] = io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig")

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()


def read_export(path: str, zone: str) -> Iterator[Json]:
    with Path(path).open("rb") as file:
        size, chats = Path(path).stat().st_size, 0
        if file.peek(100).lstrip(codecs.BOM_UTF8).lstrip().startswith(b"<"):
            raise Unreadable("export_html")
        try:
            source = _AsUtf8(file)
            for number, record in enumerate(_records(ijson.parse(source, use_float=True), ZoneInfo(zone)), 1):
                chats += "chat" in record
                yield record
                if number % PROGRESS_EVERY == 0:
                    yield {"progress": file.tell() / size}
        except (ijson.JSONError, UnicodeError):
            raise Unreadable("export_not_json") from None
    if not chats:
        raise Unreadable("export_unknown")


def _records(events: Iterator[tuple[str, str, Any]], zone: ZoneInfo) -> Iterator[Json]:
    chat: Json = {}
    for prefix, event, value in events:
        if prefix in _A_MESSAGE and event == "start_map":
            chat["count"] += 1
            if message := _message(_object_at(prefix, events), zone, chat["count"]):
                yield {"message": message}
        elif prefix in _MESSAGES and event == "start_array":
            chat["count"] = 0
        elif prefix in _OF_A_CHAT and event in ("string", "number"):
            chat[prefix.rpartition(".")[2]] = _name(value)
        elif prefix == "personal_information.user_id" and event in ("string", "number"):
            yield {"account": _name(value)}
        elif prefix in _CHATS and event == "end_map":
            if "count" in chat:
                if not chat.get("id"):
                    raise Unreadable("export_unknown")
                yield {"chat": {key: chat.get(key, "") for key in ("id", "name", "type")}}
            chat = {}


def _object_at(prefix: str, events: Iterator[tuple[str, str, Any]]) -> Json:
    builder = ijson.ObjectBuilder()
    builder.event("start_map", None)
    for where, event, value in events:
        if (where, event) == (prefix, "end_map"):
            break
        builder.event(event, value)
    return dict(builder.value)


def _message(given: Json, zone: ZoneInfo, number: int) -> Json | None:
    """None for a service message."""
    if given.get("type") in ("service", "unsupported"):
        return None
    try:
        text = _text(given.get("text") or "") or words_in(given.get("rich_message")) or given.get("sticker_emoji", "")
        kind = given.get("media_type") or next((name for key, name in _OTHER_KINDS.items() if key in given), "")
        return {
            "id": str(int(given["id"])),
            "at": _time(given, zone).timestamp(),
            "from_id": _sender(given),
            "from": _name(given.get("from")),
            "text": without_tokens(clean_text(text)).strip(),
            "attachment": _name(_ATTACHMENTS.get(kind, kind)),
            "forwarded": "forwarded_from" in given,
            "reply_to": _name(given.get("reply_to_message_id")),
        }
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, OSError):
        raise Unreadable("export_bad_message", f"(#{number}, id {_name(given.get('id'))[:20] or '?'})") from None


def _text(text: Any) -> str:
    parts = [text] if isinstance(text, str) else text
    return "".join(part if isinstance(part, str) else part.get("text", "") for part in parts)


def _time(given: Json, zone: ZoneInfo) -> datetime:
    """Exports before 2022 have only the exporter's local time, for which the bot's zone is the best guess."""
    if seconds := given.get("date_unixtime"):
        moment = datetime.fromtimestamp(int(seconds), UTC)
    else:
        moment = datetime.fromisoformat(given["date"])
    if not 1970 <= moment.year < 3000:
        raise ValueError
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _sender(given: Json) -> str:
    """As the Bot API names them: a user by their number, and a channel or group with its prefix."""
    if found := re.fullmatch(r"(user|channel|chat|)(-?\d+)", _name(given.get("from_id"))):
        return {"channel": "-100", "chat": "-"}.get(found[1], "") + found[2]
    return _name(given.get("from_id") or given.get("from"))


def _name(value: Any) -> str:
    return without_tokens(one_line(clean_text("" if value is None else str(value))))[:LONGEST_NAME]
