"""What a table's rows mean: the messages of n8n's sessions, or the texts of a vector store."""

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from apps.core.sandbox import Unreadable
from apps.core.text import clean_json, without_tokens
from apps.imports.readers.cells import Dates, id_in, is_null, json_in
from apps.imports.readers.columns import BOTS_ROLES, UNSEEN_ROLES, USERS_ROLES, columns_in, kind_of
from apps.imports.readers.records import Kind, Row, Said, as_name, as_text

Json = dict[str, Any]
Rows = Callable[[], Iterator[tuple[int, Json]]]

_HEADINGS = ("title", "name", "file_title", "file_name", "filename", "source")


def read_table(rows: Rows, zone: ZoneInfo) -> Iterator[Row]:
    dates, kind = Dates(zone, lambda: (_by_meaning(row).get("at") for _, row in rows())), None
    for number, given in rows():
        kind, row = kind or kind_of(_columns(tuple(given))), _by_meaning(given)
        if given and all(map(is_null, given.values())):
            continue
        try:
            rank = int(written) if (written := id_in(row.get("id"))).isdecimal() and len(written) < 19 else None
            if kind == Kind.KNOWLEDGE:
                yield Row(kind, "", rank, _text_row(row))
            else:
                yield Row(Kind.SESSIONS, _session_of(row, number), rank, _message(row, dates, number))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Unreadable("table_bad_row", f"(#{number})") from None
        except RecursionError:
            raise Unreadable("file_too_deep", f"(#{number})") from None


@functools.lru_cache(maxsize=100)
def _columns(header: tuple[str, ...]) -> dict[str, str]:
    return columns_in(header)


def _by_meaning(row: Json) -> Json:
    return {what: row[name] for what, name in _columns(tuple(row)).items()}


def _session_of(row: Json, number: int) -> str:
    if is_null(row.get("session")):
        raise Unreadable("table_no_session", f"(#{number})")
    return id_in(row["session"])


def _message(row: Json, dates: Dates, number: int) -> Said | None:
    """The row as a message, or None for what no user saw: instructions, tool calls and their results."""
    role, content, calls = row.get("role"), row["content"], None
    if is_null(role) and isinstance(content, str) and not content.lstrip().startswith(("{", '"')):
        raise Unreadable("table_role", f"(#{number})")
    if is_null(role):
        message = _lowered(json_in(content))
        message |= _lowered(message.get("data") or message.get("kwargs") or {})
        role, content, calls = message.get("type") or message["role"], message["content"], message.get("tool_calls")
    if (role := as_name(role).lower()) not in BOTS_ROLES | USERS_ROLES | UNSEEN_ROLES:
        raise Unreadable("table_role", f"(#{number}: {role[:40]})")
    if role in UNSEEN_ROLES or calls or not (text := as_text(_words_in(content))):
        return None
    try:
        at = dates.read(row.get("at"))
    except ValueError:
        raise Unreadable("table_dates", f"(#{number}: {as_name(row['at'])[:40]})") from None
    metadata = _metadata(row)
    stored = without_tokens(json.dumps(clean_json(metadata), ensure_ascii=False, allow_nan=False)) if metadata else None
    return Said("", at, text, by_the_bot=role in BOTS_ROLES, metadata=stored)


def _text_row(row: Json) -> Said | None:
    if not (text := as_text(_words_in(row["content"]))):
        return None
    about = _lowered(_metadata(row))
    heading = next((about[key] for key in _HEADINGS if isinstance(about.get(key), str) and about[key] != "blob"), "")
    place = about.get("loc")
    page = str(about.get("page") or (isinstance(place, dict) and place.get("pageNumber")))
    return Said(page if page.isdecimal() and len(page) < 7 else "", None, text, name=as_name(heading))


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
