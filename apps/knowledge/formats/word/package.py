"""A DOCX's parts, and how they refer to each other."""

import posixpath
import re
import zipfile
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from lxml import etree

from apps.core.archives import refuse_bomb
from apps.core.sandbox import Unreadable

MOST_UNPACKED = 200 * 1024 * 1024

_OOXML = "http://schemas.openxmlformats.org"
_SPACES = {
    "w": f"{_OOXML}/wordprocessingml/2006/main",
    "m": f"{_OOXML}/officeDocument/2006/math",
    "r": f"{_OOXML}/officeDocument/2006/relationships",
}
_STRICT = re.compile(rb'(?<==")http://purl\.oclc\.org/ooxml/(\w+)/')  # "Strict Open XML" has other namespaces.


@cache
def tag(path: str) -> str:
    """A path such as w:pPr/w:pStyle, as lxml wants it."""
    return re.sub(r"\b([wmr]):", lambda found: f"{{{_SPACES[found[1]]}}}", path)


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def value(element: Any, path: str, default: str = "") -> str:
    found = None if element is None else element.find(tag(path))
    return default if found is None else str(found.get(tag("w:val"), found.get(tag("m:val"), default)))


def is_on(element: Any) -> bool:
    return element is not None and element.get(tag("w:val")) not in ("0", "false", "off")


def number(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else default


@dataclass
class Part:
    archive: zipfile.ZipFile
    name: str = ""  # Empty for the package itself.

    def read(self) -> bytes:
        member = self.archive.getinfo(self.name)
        with self.archive.open(member) as file:
            return file.read(member.file_size + 1)  # Without a size, zipfile would inflate past the declared one.

    @cached_property
    def xml(self) -> Any:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(_STRICT.sub(rf"{_OOXML}/\1/2006/".encode(), self.read()), parser)

    def address(self, key: str | None) -> str:
        return str(self._relations[key].get("Target", "")) if key in self._relations else ""

    def part(self, key: str | None) -> "Part | None":
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), self.address(key))).lstrip("/")
        return Part(self.archive, name) if name in self.archive.namelist() else None

    def parts(self, kind: str) -> "list[Part]":
        keys = [key for key, relation in self._relations.items() if relation.get("Type", "").endswith(f"/{kind}")]
        return [part for key in keys if (part := self.part(key))]

    @cached_property
    def _relations(self) -> dict[str | None, Any]:
        folder, file = posixpath.split(self.name)
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        return {one.get("Id"): one for one in Part(self.archive, name).xml} if name in self.archive.namelist() else {}


def main_part(archive: zipfile.ZipFile, *, named_so: bool) -> Part:
    members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise Unreadable("file_broken" if named_so else "file_kind")
    if sum(member.file_size for member in members) > MOST_UNPACKED:
        raise Unreadable("file_too_complex")
    refuse_bomb([member for member in members if not member.filename.startswith("word/media/")])
    parts = Part(archive).parts("officeDocument")
    if not parts:
        raise Unreadable("file_broken")
    return parts[0]
