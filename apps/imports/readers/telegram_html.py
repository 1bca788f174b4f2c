"""Telegram Desktop's messages.html and the pages that follow it. They hold no id of a chat or a sender."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

from apps.core.formatting import QUOTE_EDGE, is_shown_in, with_quotes
from apps.core.sandbox import Unreadable
from apps.core.shared_things import lines, note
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
    **dict.fromkeys(("media_location", "media_live_location"), "location"),
    **{"media_venue": "venue", "media_game": "game", "media_invoice": "invoice", "media_giveaway": "giveaway"},
    **{"sticker_wrap": "sticker", "animated_wrap": "animation", "media_voice_message": "voice"},
    **{"media_audio_file": "audio", "media_file": "document", "media_contact": "contact", "media_poll": "poll"},
}
_MEDIA_BY_TITLE = {"sticker": "sticker", "animation": "animation", "video message": "video note"}
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:\S", re.IGNORECASE)  # Links within the export have no scheme.
_POINT = re.compile(r"[?&]q=(-?[\d.]+),(-?[\d.]+)")
_MARKS = {"s": "~~", "del": "~~", "strike": "~~", "blockquote": QUOTE_EDGE}
_BLOCKS = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "tr", "td", "th", "summary", "figcaption")
_WITH_LINKS = ("text", "media title", "media answers", "buttons")
_WITH_WORDS = ("title", "sender", "origin", "origin date", "media detail", "media status", *_WITH_LINKS)


def read_pages(pages: Iterable[Text], zone: ZoneInfo) -> Iterator[Record]:
    """Yield the records of one chat from its pages, which must be in order."""
    title, sender, origin, written = "", "", "", None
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
                    origin = as_name(draft.words("origin").partition(" via @")[0]) or (
                        origin if draft.forwarded else ""
                    )
                    if draft.words("origin") or not draft.forwarded:
                        written = _written_at(draft, zone)
                    yield _message(draft, sender, zone)._replace(origin_name=origin, origin_at=written)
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
    origin_date: str = ""
    media_link: str = ""
    pieces: dict[str, list[str | None]] = field(default_factory=dict)  # By part. None is a line break.

    def words(self, part: str) -> str:
        marked = "".join("\0" if piece is None else piece for piece in self.pieces.get(part, ()))
        rows = (re.sub(r"^\s*\n\s*|\s*\n\s*$", "", line) if "\n" in line else line for line in marked.split("\0"))
        return with_quotes("\n".join(_SOURCE_LINE_END.sub(" ", line) for line in rows))


class _Page(HTMLParser):
    """Parses one page. It tracks only `div` and `span`, the tags that are always closed, each with its page part."""

    def __init__(self) -> None:
        super().__init__()
        self.header, self.finished, self.has_history = _Draft(), list[_Draft](), False
        self._draft, self._parts = self.header, ["page"]
        self._link: tuple[list[str | None], int, str] | None = None  # Its part's pieces, its start there, its address.

    @property
    def is_cut(self) -> bool:
        return "history" in self._parts

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, part, draft = {name: value or "" for name, value in attrs}, self._parts[-1], self._draft
        classes = given.get("class", "").lower().split()
        if tag in _BLOCKS and part == "text":
            _start_block(draft.pieces.setdefault(part, []), tag)
        elif tag == "br":
            draft.pieces.setdefault(part, []).append(None)
        elif tag in _MARKS and part in _WITH_LINKS:
            draft.pieces.setdefault(part, []).append(_MARKS[tag])
        elif tag == "a" and part in _WITH_LINKS and _ADDRESS.match(address := given.get("href", "")):
            self._link = (pieces := draft.pieces.setdefault(part, []), len(pieces), address.replace("\0", ""))
        elif part == "reply" and (found := re.search(r"go_to_message(-?\d+)", given.get("href", ""), re.I)):
            draft.reply_to = found[1]
        elif part == "media":
            draft.attachment = draft.attachment or next((_MEDIA[one] for one in classes if one in _MEDIA), "")
            draft.media_link = draft.media_link or given.get("href", "")
        if tag in ("div", "span"):
            self._parts.append(self._part_within(part, classes, given))
        if len(self._parts) > DEEPEST_NESTING:
            raise Unreadable("file_too_deep")

    def handle_endtag(self, tag: str) -> None:
        if tag in _MARKS and self._parts[-1] in _WITH_LINKS:
            self._draft.pieces.setdefault(self._parts[-1], []).append(_MARKS[tag])
        elif tag == "a" and self._link:
            _close_link(*self._link)
            self._link = None
        elif (
            tag in ("div", "span")
            and len(self._parts) > 1
            and (self._parts.pop(), self._parts[-1]) == ("message", "history")
        ):
            self.finished.append(self._draft)
            self._draft = self.header

    def handle_data(self, data: str) -> None:
        if (part := self._parts[-1]) in _WITH_WORDS:
            self._draft.pieces.setdefault(part, []).append(data.replace("\0", "").replace(QUOTE_EDGE, ""))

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
            case "media" if "description" in classes or "status" in classes:
                return "media detail" if "description" in classes else "media status"
            case "media" if "answer" in classes:
                self._draft.pieces.setdefault("media answers", []).append(None)
                return "media answers"
            case "origin" if "details" in classes:
                self._draft.origin_date = given.get("title", "")
                return "origin date"
            case "sender" if "details" in classes:  # "via @bot"
                return "other"
        return part

    def _part_of_a_message(self, part: str, classes: list[str], given: dict[str, str]) -> str:
        if "forwarded" in classes and "body" in classes:
            self._draft.forwarded = True
            return "forwarded"
        if "date" in classes and part == "message":
            self._draft.date = self._draft.date or given.get("title", "")
        if "bot_button" in classes:
            self._draft.pieces.setdefault("buttons", []).append(None)
            return "buttons"
        if "from_name" in classes:
            return "sender" if part == "message" else "origin"
        named = {"text": "text", "media_wrap": "media", "reply_to": "reply", "body": part}
        return next((named[one] for one in classes if one in named), "other" if classes else part)


def _message(draft: _Draft, sender: str, zone: ZoneInfo) -> Said:
    try:
        number, at = as_id(draft.id), _time(draft.date, zone)
    except (ValueError, OverflowError):
        raise Unreadable("export_bad_message", f"(id {as_name(draft.id)[:20] or '?'})") from None
    buttons = filter(None, map(str.strip, draft.words("buttons").splitlines()))
    return Said(
        id=number,
        at=at,
        text=as_text(lines(draft.words("text").strip(), _attached(draft), note("buttons", " | ".join(buttons)))),
        sender=sender and UNNUMBERED + sender,
        name=sender,
        attachment=_MEDIA_BY_TITLE.get(draft.words("media title").strip().lower(), draft.attachment),
        forwarded=draft.forwarded,
        reply_to=draft.reply_to,
    )


def _start_block(pieces: list[str | None], tag: str) -> None:
    """A rich message has a line for each block, and bars between the cells of a row."""
    while pieces and (last := pieces[-1]) is not None and not last.strip():
        pieces.pop()
    if pieces and pieces[-1] not in (None, QUOTE_EDGE):
        pieces.append(" | " if tag in ("td", "th") else None)


def _close_link(pieces: list[str | None], start: int, address: str) -> None:
    """The page also links usernames, and addresses that the text spells out."""
    words = "".join(piece or "\n" for piece in pieces[start:]).strip()
    is_username = words.startswith("@") and address.endswith(f"/{words[1:]}")
    if not (is_username or words == address or is_shown_in(address, words)):
        pieces[start:] = [f"[{words}]({address})"]


def _attached(draft: _Draft) -> str:
    title, detail, status, answers = (
        as_text(draft.words(f"media {one}")) for one in ("title", "detail", "status", "answers")
    )
    point = ", ".join(found.groups()) if (found := _POINT.search(draft.media_link)) else ""
    match draft.attachment:
        case "location":
            return point or status
        case "venue":
            return lines(", ".join(filter(None, (title, detail))), point)
        case "contact":
            return ", ".join(filter(None, (title, status)))
        case "poll" | "game" | "invoice":
            return lines(title, detail, status, answers)
        case "audio" | "document":
            return "" if title in ("Audio file", "File") else title
    return ""


def _written_at(draft: _Draft, zone: ZoneInfo) -> float | None:
    """Older pages have a forward's time only as text."""
    with suppress(ValueError, OverflowError):
        return _time(f"{draft.origin_date} {draft.words('origin date')}", zone)
    return None


def _time(written: str, zone: ZoneInfo) -> float:
    """Parse a message's time. Older pages name no zone, so the bot's zone is assumed."""
    if not (found := _DATE.search(written)) or not 1970 <= int(found[3]) < 3000:
        raise ValueError
    day, month, year, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    offset = found[7] and timezone(timedelta(hours=int(found[7] + found[8]), minutes=int(found[7] + found[9])))
    return datetime(year, month, day, hour, minute, second, tzinfo=offset or zone).timestamp()
