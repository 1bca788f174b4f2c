"""Telegram Desktop's messages.html and the pages that follow it. They hold no id of a chat or a sender."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

from apps.core.sandbox import Unreadable
from apps.core.text import DEEPEST_NESTING
from apps.imports.readers.bounds import next_read
from apps.imports.readers.records import UNNUMBERED, Heading, Record, Said, as_id, as_name, as_text
from apps.imports.readers.texts import Text

CHUNK = 64 * 1024

_DATE = re.compile(r"(\d\d?)\.(\d\d?)\.(\d{4})\s+(\d\d?):(\d\d)(?::(\d\d))?(?:\s+UTC([+-])(\d\d?):(\d\d))?", re.I)
_SOURCE_LINE_END = re.compile(r"[ \t]*\n\s*")  # Only formatting: a message's own line breaks are <br>.
_MEDIA = {
    **dict.fromkeys(("photo_wrap", "media_photo"), "photo"),
    **dict.fromkeys(("video_file_wrap", "media_video"), "video"),
    **dict.fromkeys(("media_location", "media_live_location", "media_venue"), "location"),
    **{"sticker_wrap": "sticker", "animated_wrap": "animation", "media_voice_message": "voice"},
    **{"media_audio_file": "audio", "media_file": "document", "media_contact": "contact", "media_poll": "poll"},
}
_MEDIA_BY_TITLE = {"sticker": "sticker", "animation": "animation", "video message": "video note"}


def read_pages(pages: Iterable[Text], zone: ZoneInfo) -> Iterator[Record]:
    """Yield the records of one chat from its pages, which must be in order."""
    title, sender, origin = "", "", ""
    for text in pages:
        page = _Page()
        with text.open() as file:
            while chunk := file.read(next_read(CHUNK, unfinished=len(page.rawdata))):
                try:
                    page.feed(chunk)
                except AssertionError:  # How html.parser refuses a broken declaration.
                    raise Unreadable("file_broken") from None
                for draft in page.finished:
                    sender = as_name(draft.words("sender")) or (sender if draft.is_joined else "")
                    # A run of forwards from one person names them only once.
                    origin = as_name(draft.words("origin")) or (origin if draft.forwarded else "")
                    yield _message(draft, sender, zone)._replace(origin_name=origin)
                page.finished.clear()
        if not page.has_history:
            raise Unreadable("export_html")
        if page.is_cut:
            raise Unreadable("file_broken")
        title = title or as_name(page.header.words("title"))
    yield Heading("", title, "")


@dataclass
class _Draft:
    id: str = ""
    is_joined: bool = False  # A joined message has the sender of the message before it.
    date: str = ""
    reply_to: str = ""
    attachment: str = ""
    forwarded: bool = False
    pieces: dict[str, list[str | None]] = field(default_factory=dict)  # By part. None is a line break.

    def words(self, part: str) -> str:
        marked = "".join("\0" if piece is None else piece for piece in self.pieces.get(part, ()))
        lines = (re.sub(r"^\s*\n\s*|\s*\n\s*$", "", line) if "\n" in line else line for line in marked.split("\0"))
        return "\n".join(_SOURCE_LINE_END.sub(" ", line) for line in lines)


class _Page(HTMLParser):
    """Parses one page. It tracks only `div` and `span`, the tags that are always closed, each with its page part."""

    def __init__(self) -> None:
        super().__init__()
        self.header, self.finished, self.has_history = _Draft(), list[_Draft](), False
        self._draft, self._parts = self.header, ["page"]

    @property
    def is_cut(self) -> bool:
        return "history" in self._parts

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, part, draft = {name: value or "" for name, value in attrs}, self._parts[-1], self._draft
        classes = given.get("class", "").lower().split()
        if tag == "br":
            draft.pieces.setdefault(part, []).append(None)
        elif part == "reply" and (found := re.search(r"go_to_message(-?\d+)", given.get("href", ""), re.I)):
            draft.reply_to = found[1]
        elif part == "media":
            draft.attachment = draft.attachment or next((_MEDIA[one] for one in classes if one in _MEDIA), "")
        if tag in ("div", "span"):
            self._parts.append(self._part_within(part, classes, given))
        if len(self._parts) > DEEPEST_NESTING:
            raise Unreadable("file_too_deep")

    def handle_endtag(self, tag: str) -> None:
        if (
            tag in ("div", "span")
            and len(self._parts) > 1
            and (self._parts.pop(), self._parts[-1]) == ("message", "history")
        ):
            self.finished.append(self._draft)
            self._draft = self.header

    def handle_data(self, data: str) -> None:
        if (part := self._parts[-1]) in ("title", "sender", "origin", "text", "media title", "media detail"):
            self._draft.pieces.setdefault(part, []).append(data.replace("\0", ""))

    def _part_within(self, part: str, classes: list[str], given: dict[str, str]) -> str:
        match part:
            case "page" if "history" in classes:
                self.has_history = True
                return "history"
            case "page" if "page_header" in classes:
                return "header"
            case "header" if "text" in classes:
                return "title"
            case "history" if "message" in classes and "default" in classes:
                self._draft = _Draft(given.get("id", "").lower().removeprefix("message"), "joined" in classes)
                return "message"
            case "message" | "forwarded":
                return self._part_of_a_message(part, classes, given)
            case "media" if "title" in classes or "question" in classes:
                return "media title"
            case "media" if "description" in classes or ("status" in classes and self._draft.attachment == "contact"):
                return "media detail"
            case "sender" | "origin" if "details" in classes:  # "via @bot", or the date of a forward.
                return "other"
        return part

    def _part_of_a_message(self, part: str, classes: list[str], given: dict[str, str]) -> str:
        if "forwarded" in classes and "body" in classes:
            self._draft.forwarded = True
            return "forwarded"
        if "date" in classes and part == "message":
            self._draft.date = self._draft.date or given.get("title", "")
        if "from_name" in classes:
            return "sender" if part == "message" else "origin"
        named = {"text": "text", "media_wrap": "media", "reply_to": "reply", "body": part}
        return next((named[one] for one in classes if one in named), "other" if classes else part)


def _message(draft: _Draft, sender: str, zone: ZoneInfo) -> Said:
    try:
        number, at = as_id(draft.id), _time(draft.date, zone)
    except (ValueError, OverflowError):
        raise Unreadable("export_bad_message", f"(id {as_name(draft.id)[:20] or '?'})") from None
    return Said(
        id=number,
        at=at,
        text=as_text(draft.words("text")) or _in_place_of_text(draft),
        sender=sender and UNNUMBERED + sender,
        name=sender,
        attachment=_MEDIA_BY_TITLE.get(draft.words("media title").strip().lower(), draft.attachment),
        forwarded=draft.forwarded,
        reply_to=draft.reply_to,
    )


def _in_place_of_text(draft: _Draft) -> str:
    parts = [as_text(draft.words(part)) for part in ("media title", "media detail")]
    has_words = draft.attachment in ("contact", "poll") or (draft.attachment == "location" and parts[1])
    return ", ".join(filter(None, parts)) if has_words else ""


def _time(written: str, zone: ZoneInfo) -> float:
    """Parse a message's time. Older pages name no zone, so the bot's zone is assumed."""
    if not (found := _DATE.search(written)) or not 1970 <= int(found[3]) < 3000:
        raise ValueError
    day, month, year, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    offset = found[7] and timezone(timedelta(hours=int(found[7] + found[8]), minutes=int(found[7] + found[9])))
    return datetime(year, month, day, hour, minute, second, tzinfo=offset or zone).timestamp()
