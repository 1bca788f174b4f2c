"""From a file to passages. This runs in the sandbox, without Django."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import UUID

from apps.core.sandbox import Unreadable
from apps.knowledge.formats import marks
from apps.knowledge.formats.passages import Block, Table, TableRow, Totals, passages_and_rows
from apps.knowledge.formats.sheets import spreadsheet_blocks
from apps.knowledge.formats.web.saved import is_web_page
from apps.search.terms import keys_of, terms_of

MOST_PAGES = 2000
MOST_PASSAGES = 40_000
MOST_CHARACTERS = 25_000_000  # With the headings that each passage repeats.
TERMS_OF_A_NAME = 10
PROGRESS_STEP = 0.05

_UNREAD = {marks.PICTURE: "pictures", marks.OBJECT: "objects", marks.SYMBOL: "symbols"}
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_file(path: str, name: str, bot_id: str) -> Iterator[dict[str, Any]]:
    """Yield a record for each passage, table and table row, the progress now and then, and the totals last."""
    totals, passages, characters, shown, table = Totals(), 0, 0, 0.0, -1
    title, has_text = terms_of(Path(name).stem)[:TERMS_OF_A_NAME], False
    for part in passages_and_rows(_blocks(Path(path), Path(name).suffix.lower(), totals)):
        if isinstance(part, TableRow):
            if part.table != table:
                yield {"table": {"number": (table := part.table), "title": part.title, "headings": part.headings}}
            yield {"row": part.cells, "page": part.page}
            continue
        passages, characters = passages + 1, characters + len(part.heading) + len(part.text)
        if passages > MOST_PASSAGES or characters > MOST_CHARACTERS or totals.pages > MOST_PAGES:
            raise Unreadable("file_too_long")
        has_text = has_text or bool(part.text.replace(marks.PICTURE, "").strip())
        totals.omitted.update({kind: part.text.count(mark) for mark, kind in _UNREAD.items()})
        keys = keys_of([*title, *terms_of(f"{part.heading} {part.text}")], UUID(bot_id))
        yield {"heading": part.heading, "page": part.page, "text": part.text, "keys": keys}
        if totals.share_read - shown >= PROGRESS_STEP:
            yield {"progress": (shown := totals.share_read)}
    if not has_text:
        raise Unreadable("file_scanned" if totals.scanned_pages or totals.omitted["pictures"] else "file_empty")
    yield {"omitted": +totals.omitted}
    yield {"totals": {"pages": totals.pages, "scanned_pages": totals.scanned_pages}}


def _blocks(path: Path, extension: str, totals: Totals) -> Iterator[Block | Table]:
    """The content decides the format, since files get renamed. Each library is imported only when it is needed."""
    content = path.read_bytes()
    if not content.strip():
        raise Unreadable("file_empty")
    if not is_web_page(content, extension) and (blocks := spreadsheet_blocks(path, content, extension, totals)):
        return blocks
    if content.startswith(_OLD_OFFICE):  # Word wraps a DOCX with a password in the old format's container.
        raise Unreadable("file_encrypted" if "EncryptedPackage".encode("utf-16-le") in content else "file_old_word")
    if content.startswith(_ZIP):
        from apps.knowledge.formats.word import word_blocks

        return word_blocks(path, totals, named_so=extension == ".docx")
    if content.startswith(b"%PDF-") or extension == ".pdf":
        from apps.knowledge.formats.pdf import pdf_blocks

        return pdf_blocks(path, totals, most_pages=MOST_PAGES)
    if content.startswith(b"{\\rtf"):
        raise Unreadable("file_kind")
    if extension == ".docx":
        raise Unreadable("file_broken")
    if is_web_page(content, extension):
        from apps.knowledge.formats.web import web_blocks

        return iter(web_blocks(content))
    from apps.knowledge.formats.plain import plain_blocks

    return plain_blocks(content, totals, extension)
