"""From an uploaded file to a spool. This runs in the sandbox, without Django, and reads everything as a stream."""

import functools
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import ijson

from apps.core.decoding import is_binary
from apps.core.sandbox import Unreadable
from apps.imports.readers.archives import groups_in
from apps.imports.readers.csv_rows import csv_rows
from apps.imports.readers.json_rows import json_rows, place_of_rows
from apps.imports.readers.records import Record, as_name
from apps.imports.readers.spool import Spooler
from apps.imports.readers.tables import read_table
from apps.imports.readers.telegram_html import read_pages
from apps.imports.readers.telegram_json import read_export
from apps.imports.readers.texts import Text

PROGRESS_EVERY = 5000

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "table_workbook",
    **dict.fromkeys((b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b"), "archive_kind"),
}


def read_file(path: str, name: str, zone: str, spool: str) -> Iterator[dict[str, Any]]:
    """Read an upload into the spool, yielding progress. The content decides the format, since files get renamed."""
    with Path(path).open("rb") as file, closing(Spooler(spool)) as spooler:
        start = file.read(8)
        if cause := next((cause for mark, cause in _OTHER_FORMATS.items() if start.startswith(mark)), ""):
            raise Unreadable(cause)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            try:
                yield from _spool(groups_in(zipfile.ZipFile(file)), ZoneInfo(zone), spooler, zipped=True)
            except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
                raise Unreadable("file_broken") from None
        else:
            text = Text(name, Path(path).stat().st_size, lambda: io.BufferedReader(io.FileIO(path)))
            yield from _spool([[text]], ZoneInfo(zone), spooler, zipped=False)
        spooler.finish()


def _spool(groups: list[list[Text]], zone: ZoneInfo, spooler: Spooler, *, zipped: bool) -> Iterator[dict[str, Any]]:
    total, done, count = sum(text.size for group in groups for text in group), 0, 0
    for group in groups:
        started: list[Text] = []
        try:
            for record in _records(group, started, zone):
                spooler.add(record)
                if (count := count + 1) % PROGRESS_EVERY == 0:
                    read = sum(text.size for text in started[:-1]) + started[-1].position
                    yield {"progress": (done + read) / total}
        except Unreadable as error:
            where = f"[{as_name(started[-1].name)}]" if zipped else ""
            raise Unreadable(error.cause, f"{error.detail} {where}".strip()) from None
        spooler.end_of_file()
        done += sum(text.size for text in group)


def _records(group: list[Text], started: list[Text], zone: ZoneInfo) -> Iterator[Record]:
    """Yield a group's records. Each text is appended to `started` when it is opened, for progress and errors."""

    def pages() -> Iterator[Text]:
        yield text
        for page in group[1:]:
            started.append(page)
            yield page

    started.append(text := group[0])
    is_named_json = text.name.lower().endswith(".json")
    try:
        head = text.head.lstrip()
        if re.match(r"<[!?a-z]", head, re.IGNORECASE) and re.search(r"<(!doctype|html|div)", head, re.IGNORECASE):
            yield from read_pages(pages(), zone)
        elif re.match(r'\{\s*["}]|\[\s*[]{["]', head) or (is_named_json and head.startswith(("{", "["))):
            place = place_of_rows(text)
            rows = functools.partial(json_rows, text, place or "")
            yield from read_export(text, zone) if place is None else read_table(rows, zone)
        elif not head or is_binary(head):
            raise Unreadable("export_not_json" if is_named_json else "import_kind" if head else "file_empty")
        else:
            yield from read_table(functools.partial(csv_rows, text), zone)
    except (ijson.JSONError, UnicodeError):
        raise Unreadable("export_not_json") from None
    except Unreadable as error:
        if is_named_json and error.cause in ("table_columns", "file_binary"):
            raise Unreadable("export_not_json") from None
        if error.cause == "file_binary":
            raise Unreadable("import_kind") from None
        raise
