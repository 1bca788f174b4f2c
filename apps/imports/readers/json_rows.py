"""The rows of a table that was saved as JSON: a list, one row a line, or a list inside whatever a tool wraps it in."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator

import ijson

from apps.imports.readers.columns import is_a_header, known_in, likely_in
from apps.imports.readers.left_out import Cause
from apps.imports.readers.mapping import Json, Table
from apps.imports.readers.records import as_name
from apps.imports.readers.texts import Text

SEARCHED_EVENTS = 100_000
ROWS_FOR_COLUMNS = 1000

_OF_AN_ACCOUNT = ("personal_information", "contacts.list", "chats.list", "left_chats.list")
_OF_AN_EXPORTED_MESSAGE = {"date_unixtime", "text_entities", "from_id", "actor_id"}
# The keys of what n8n and phpMyAdmin put around the rows.
_WRAPPERS = ({"json", "pairedItem", "binary"}, {"type", "version", "comment", "name", "database", "data"})

_column_name = functools.lru_cache(maxsize=1000)(as_name)


def json_table(text: Text) -> Table | None:
    """None if the file does not begin like a table."""
    if (place := _place_of_rows(text)) is None:
        return None
    first = itertools.islice(_rows(text, place), ROWS_FOR_COLUMNS)
    columns = dict.fromkeys(name for _, row in first if isinstance(row, dict) for name in row if name)
    return Table(list(columns), lambda _: _rows(text, place))


def _place_of_rows(text: Text) -> str | None:
    """The ijson prefix of the table's rows."""
    objects: list[Json] = []  # Those that are open, with their keys and plain values so far.
    places = Counter[str]()
    with text.open_as_json() as file:
        for prefix, event, value in itertools.islice(ijson.parse(file, multiple_values=True), SEARCHED_EVENTS):
            if prefix.lower() in _OF_AN_ACCOUNT and event.startswith("start"):
                return None
            if event == "start_map":
                objects.append({})
            elif event == "map_key":
                objects[-1][value] = None
            elif event == "string" and prefix.lower() == "messages.item.type":
                objects[-1][prefix.rpartition(".")[2]] = value
            elif event == "end_map":
                row = objects.pop()
                last_keys = [key for outer in objects for key in itertools.islice(reversed(outer), 1)]
                if is_a_header(row) and not known_in(last_keys).keys() & {"text", "metadata"}:
                    return str(prefix)
                if prefix.lower() == "messages.item" and _is_from_telegram(row):
                    return None
                places[prefix] += len(row) > 1 and not any(row.keys() <= keys for keys in _WRAPPERS)
    return _likeliest(+places)


def _is_from_telegram(message: Json) -> bool:
    """An export is one chat, so a table that names a chat in each row must not pass for one."""
    given = {key.lower(): value for key, value in message.items()}
    has_its_type = str(given.get("type")).lower() in ("message", "service", "unsupported")
    return bool(has_its_type or given.keys() & _OF_AN_EXPORTED_MESSAGE) and "chat" not in likely_in(given)


def _likeliest(places: Counter[str]) -> str | None:
    """Of the places that hold objects, the outermost that holds several, or else the outermost list."""
    lists = (place for place, count in places.items() if count > 1 or place.rpartition(".")[2] == "item")
    return min(
        lists, key=lambda place: (places[place] < 2, place.count(".") + bool(place), -places[place]), default=None
    )


def _rows(text: Text, place: str) -> Iterator[tuple[int, Json | Cause]]:
    with text.open_as_json() as file:
        for number, row in enumerate(ijson.items(file, place, multiple_values=True, use_float=True), 1):
            if isinstance(row, dict):
                yield number, {_column_name(key): value for key, value in row.items()}
            elif row:
                yield number, Cause.BAD_ROW
