"""From an uploaded file to a spool. This runs in the sandbox, without Django, and reads everything as a stream."""

import io
import json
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
from apps.imports.readers.csv_rows import csv_table
from apps.imports.readers.json_rows import json_table
from apps.imports.readers.mapping import Mapping, Unmapped
from apps.imports.readers.records import Record, as_name
from apps.imports.readers.spool import Spooler
from apps.imports.readers.tables import Tables
from apps.imports.readers.telegram_html import read_pages
from apps.imports.readers.telegram_json import read_export
from apps.imports.readers.texts import Text

PROGRESS_EVERY = 5000

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "table_workbook",
    **dict.fromkeys((b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b"), "archive_kind"),
}


def read_file(path: str, name: str, zone: str, spool: str, mapping: str = "") -> Iterator[dict[str, Any]]:
    """Read an upload into the spool, yielding progress, and last what was found in its tables.

    `mapping` is the owner's, as JSON. The findings come before an error only if another mapping may correct it.
    """
    given = Mapping(**json.loads(mapping)) if mapping else None
    with closing(Spooler(spool)) as spooler, closing(Tables(given, ZoneInfo(zone))) as tables:
        try:
            yield from _read(path, name, ZoneInfo(zone), spooler, tables)
            tables.check_not_empty()
        except Unmapped:
            yield {"findings": tables.findings()}
            raise
        spooler.finish()
        if findings := tables.findings():
            yield {"findings": findings}


def _read(path: str, name: str, zone: ZoneInfo, spooler: Spooler, tables: Tables) -> Iterator[dict[str, Any]]:
    """The content decides the format, since files get renamed."""
    with Path(path).open("rb") as file:
        start = file.read(8)
        if cause := next((cause for mark, cause in _OTHER_FORMATS.items() if start.startswith(mark)), ""):
            raise Unreadable(cause)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            try:
                yield from _spool(groups_in(zipfile.ZipFile(file)), zone, spooler, tables, zipped=True)
            except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
                raise Unreadable("file_broken") from None
        else:
            text = Text(name, Path(path).stat().st_size, lambda: io.BufferedReader(io.FileIO(path)))
            yield from _spool([[text]], zone, spooler, tables, zipped=False)


def _spool(
    groups: list[list[Text]], zone: ZoneInfo, spooler: Spooler, tables: Tables, *, zipped: bool
) -> Iterator[dict[str, Any]]:
    total, done, count = sum(text.size for group in groups for text in group), 0, 0
    for group in groups:
        started: list[Text] = []
        try:
            for record in _records(group, started, zone, tables, as_name(group[0].name) if len(groups) > 1 else ""):
                spooler.add(record)
                if (count := count + 1) % PROGRESS_EVERY == 0:
                    read = sum(text.size for text in started[:-1]) + started[-1].position
                    yield {"progress": (done + read) / total}
        except Unreadable as error:
            where = f"[{as_name(started[-1].name)}]" if zipped else ""
            raise type(error)(error.cause, f"{error.detail.removesuffix(where).strip()} {where}".strip()) from None
        spooler.end_of_file()
        done += sum(text.size for text in group)


def _records(group: list[Text], started: list[Text], zone: ZoneInfo, tables: Tables, file: str) -> Iterator[Record]:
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
            table = json_table(text)
            yield from tables.read(table, file) if table else read_export(text, zone)
        elif not head or is_binary(head):
            raise Unreadable("export_not_json" if is_named_json else "import_kind" if head else "file_empty")
        else:
            yield from tables.read(csv_table(text), file)
    except (ijson.JSONError, UnicodeError):
        raise Unreadable("export_not_json") from None
    except Unreadable as error:
        if is_named_json and error.cause in ("table_unknown", "file_binary"):
            raise Unreadable("export_not_json") from None
        if error.cause == "file_binary":
            raise Unreadable("import_kind") from None
        raise
