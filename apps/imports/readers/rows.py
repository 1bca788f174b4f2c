"""What one row of a mapped table means: a message or two of a session, or a text of a vector store."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from apps.core.text import clean_json, without_tokens
from apps.imports.readers.cells import Dates, id_in, is_no_id, is_null, json_in
from apps.imports.readers.columns import ROLES
from apps.imports.readers.left_out import Cause
from apps.imports.readers.mapping import Json, Mapping, Role, Unmapped
from apps.imports.readers.records import Kind, Row, Said, as_name, as_text

COUNTED_SPEAKERS = 10_000

_HEADINGS = ("title", "name", "file_title", "file_name", "filename", "source")


class NotImported(Exception):
    def __init__(self, cause: Cause, value: str = "") -> None:
        self.cause, self.value = cause, value


class RowReader:
    def __init__(self, mapping: Mapping, dates: Dates) -> None:
        self.speakers = Counter[str]()
        self._mapping, self._columns, self._dates = mapping, mapping.columns, dates
        self._roles = ROLES | mapping.roles
        self._people: dict[tuple[str, str], str] = {}  # The first value of a chat's person, name and speaker.

    def read(self, cells: Json, number: int) -> list[Row]:
        """Raises NotImported."""
        row = {what: cells[name] for what, name in self._columns.items() if name in cells}
        try:
            rank = int(written) if (written := id_in(row.get("order"))).isdecimal() and len(written) < 19 else None
            if self._mapping.kind == Kind.KNOWLEDGE:
                return [Row(Kind.KNOWLEDGE, "", rank, _passage(row, number))]
            return self._messages(row, rank, number)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise NotImported(Cause.BAD_ROW) from None

    def _messages(self, row: Json, rank: int | None, number: int) -> list[Row]:
        if self._mapping.answer:
            speaker, contents = "", [(False, row["text"]), (True, row.get("answer"))]
            rank = 2 * (number if rank is None else rank)  # The answer follows its question in any order of rows.
        else:
            speaker, by_the_bot, content = self._spoken(row)
            contents = [(by_the_bot, content)]
        texts = [(by_the_bot, text) for by_the_bot, content in contents if (text := as_text(_words_in(content)))]
        if not texts:
            raise NotImported(Cause.EMPTY)
        if not self._mapping.single_chat and is_no_id(row.get("chat")):
            raise NotImported(Cause.NO_CHAT)
        chat, at, metadata = self._mapping.single_chat or id_in(row["chat"]), self._time(row), _stored_metadata(row)
        rows = []
        for place, (by_the_bot, text) in enumerate(texts):
            said = Said("", at, text, by_the_bot=by_the_bot, metadata=metadata, row=number)
            said = said if by_the_bot else self._with_its_person(said, chat, speaker, row)
            rows.append(Row(Kind.SESSIONS, chat, None if rank is None else rank + place, said))
        return rows

    def _spoken(self, row: Json) -> tuple[str, bool, Any]:
        """The row's speaker, whether that is the bot, and what they said."""
        speaker, content, calls = row.get("speaker"), row["text"], None
        if is_null(speaker) and is_null(content):
            raise NotImported(Cause.EMPTY)
        if is_null(speaker) and (message := self._message_in(content)):
            speaker, content = message.get("type") or message["role"], message["content"]
            calls = message.get("tool_calls")
        speaker = "" if is_null(speaker) else as_name(speaker)
        if speaker in self.speakers or len(self.speakers) < COUNTED_SPEAKERS:
            self.speakers[speaker] += 1
        listed = self._roles.get(speaker.lower())
        if calls or listed == ROLES.get(speaker.lower()) == Role.SKIP:
            raise NotImported(Cause.UNSEEN)
        if not (role := listed or self._mapping.other_speakers):
            raise NotImported(Cause.UNKNOWN_SPEAKER, speaker)
        if role == Role.SKIP:
            raise NotImported(Cause.SKIPPED_SPEAKER)
        return speaker, role == Role.BOT, content

    def _message_in(self, content: Any) -> Json | None:
        """The message that n8n and LangChain keep as JSON in one cell, or None for plain words."""
        if not (isinstance(content, dict) or str(content).lstrip().startswith(("{", '"{'))):
            return None
        try:
            message = _lowered(json_in(content))
        except ValueError:
            if self._roles.get("") or self._mapping.other_speakers:
                return None
            raise
        return message | _lowered(message.get("data") or message.get("kwargs") or {})

    def _time(self, row: Json) -> float | None:
        written = row.get("time")
        if not (is_null(written) or is_null(row.get("clock"))):
            written = f"{written} {row['clock']}"
        try:
            return self._dates.read(written)
        except ValueError:
            raise NotImported(Cause.BAD_TIME, as_name(written)) from None

    def _with_its_person(self, said: Said, chat: str, speaker: str, row: Json) -> Said:
        """Name the message's author. Raises Unmapped if somebody else has written in the chat."""
        who = {what: as_name(row[what]) for what in ("name", "person") if not is_null(row.get(what))}
        who |= {"speaker": speaker} if speaker and speaker.lower() not in ROLES else {}
        if self._mapping.several_people == "group":
            name = who.get("name") or who.get("speaker") or who.get("person")
            return said._replace(text=f"{name}: {said.text}") if name else said
        if chat.startswith("-") and chat[1:].isdecimal():  # Telegram gives such ids to groups.
            return said
        if not self._mapping.several_people:
            for what in ["person"] if "person" in who else who:  # A person may change their name, but not their id.
                if (first := self._people.setdefault((what, chat), who[what])).lower() != who[what].lower():
                    raise Unmapped("table_two_people", f"(#{said.row}: {first[:40]}, {who[what][:40]})")
        return said._replace(name=who.get("name", ""))


def _passage(row: Json, number: int) -> Said:
    if not (text := as_text(_words_in(row["text"]))):
        raise NotImported(Cause.EMPTY)
    about = _lowered(_metadata(row))
    heading = next((about[key] for key in _HEADINGS if isinstance(about.get(key), str) and about[key] != "blob"), "")
    heading = heading or ("" if is_null(row.get("name")) else row["name"])
    place = about.get("loc")
    page = str(about.get("page") or (isinstance(place, dict) and place.get("pageNumber")))
    return Said(page if page.isdecimal() and len(page) < 7 else "", None, text, name=as_name(heading), row=number)


def _stored_metadata(row: Json) -> str | None:
    metadata = _metadata(row)
    return without_tokens(json.dumps(clean_json(metadata), ensure_ascii=False, allow_nan=False)) if metadata else None


def _words_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            filter(None, (_words_in(part.get("text") if isinstance(part, dict) else part) for part in content))
        )
    if isinstance(content, dict):
        return json.dumps(content, ensure_ascii=False)
    return "" if content in (None, "NULL", "\\N") else str(content)


def _metadata(row: Json) -> Json:
    """The row's metadata as a dict. Anything but a JSON object is stored under "value"."""
    if is_null(value := row.get("metadata")):
        return {}
    with suppress(ValueError):
        value = json_in(value)
    return value if isinstance(value, dict) else {"value": value}


def _lowered(given: Json) -> Json:
    return {key.lower(): value for key, value in given.items()}
