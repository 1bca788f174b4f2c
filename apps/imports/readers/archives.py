"""Which files of a zip are read, and in what order."""

import functools
import itertools
import re
import zipfile
from pathlib import PurePosixPath

from apps.core.archives import refuse_bomb
from apps.core.sandbox import Unreadable
from apps.imports.readers.texts import Text

LARGEST_UNPACKED = 2 * 1024**3

_EXPORT = re.compile(r"result.*\.json")
_PAGE = re.compile(r"messages(\d{0,9})\.html?")
_ANY = re.compile(r".*\.(jsonl?|ndjson|csv|tsv|html?)")


def groups_in(archive: zipfile.ZipFile) -> list[list[Text]]:
    """The files to read, grouped: one file, or the HTML pages of one chat. An export's media is skipped."""
    paths = {PurePosixPath(one.filename.replace("\\", "/").lower()): one for one in archive.infolist()}
    if paths.keys() & {PurePosixPath("[content_types].xml"), PurePosixPath("mimetype")}:
        raise Unreadable("table_workbook")
    ours = sorted(path for path in paths if not (path.name.startswith("._") or "__macosx" in path.parts))
    exported = [path for path in ours if path.parent.name != "files"]
    pages = sorted(
        (path.parent, int(found[1] or 0), path) for path in exported if (found := _PAGE.fullmatch(path.name))
    )
    groups = [[path] for path in exported if _EXPORT.fullmatch(path.name)]
    groups += [[path for *_, path in some] for _, some in itertools.groupby(pages, lambda page: page[0])]
    groups = groups or [[path] for path in ours if _ANY.fullmatch(path.name)]
    members = [paths[path] for group in groups for path in group]
    if not members:
        raise Unreadable("archive_empty")
    if any(member.header_offset < 0 for member in members):  # Bytes are missing before the zip's directory.
        raise Unreadable("file_broken")
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("file_encrypted")
    if sum(member.file_size for member in members) > LARGEST_UNPACKED:  # zipfile reads no more than is declared.
        raise Unreadable("archive_too_large")
    refuse_bomb(members)
    return [[_text_of(archive, paths[path]) for path in group] for group in groups]


def _text_of(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Text:
    return Text(member.filename, member.file_size, functools.partial(archive.open, member))
