"""A web page as a browser saves it: an HTML file, or an MHTML file that also holds its style sheets."""

import email
import re
from dataclasses import dataclass, field

import webencodings

from apps.core.decoding import decode
from apps.core.sandbox import Unreadable

HEAD = 4096

_PAGE = re.compile(rb"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|meta)\b", re.I | re.DOTALL)
_FRAGMENT = re.compile(rb"\s*<(?:table|div|p|h[1-6]|ul|ol|section|article|title|style)[\s>]", re.IGNORECASE)
_ARCHIVE = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:\s*multipart/related", re.IGNORECASE)
_DECLARED = re.compile(rb"""<(?:meta\b[^<>]*\bcharset|\?xml[^<>]*\bencoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(http\S+)")


@dataclass
class SavedPage:
    html: str
    address: str = ""
    style_sheets: list[str] = field(default_factory=list)


def is_web_page(content: bytes, extension: str) -> bool:
    head = content[:HEAD].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # Without UTF-16's zeros and any mark.
    if extension in (".html", ".htm", ".xhtml") or _PAGE.match(head) or _ARCHIVE.match(head):
        return True
    return extension not in (".md", ".markdown") and bool(_FRAGMENT.match(head))


def saved_page(content: bytes) -> SavedPage:
    if not _ARCHIVE.match(content[:HEAD]):
        html = _decoded(content)
        return SavedPage(html, found[1] if (found := _SAVED_FROM.search(html, 0, HEAD)) else "")
    page, style_sheets = None, []
    for part in email.message_from_bytes(content).walk():
        if not isinstance(body := part.get_payload(decode=True), bytes):
            continue
        if part.get_content_type() == "text/css":
            style_sheets.append(body.decode(errors="replace"))
        elif part.get_content_type() == "text/html" and page is None:
            address = part.get("Content-Location", "")
            page = SavedPage(_decoded(body, part.get_content_charset()), address, style_sheets)
    if page is None:
        raise Unreadable("file_broken")
    return page


def _decoded(content: bytes, label: str | None = None) -> str:
    found = _DECLARED.search(content, 0, 16 * HEAD)
    declared = webencodings.lookup(label or (found[1].decode() if found else ""))
    # Editors keep a template's "utf-8" whatever they save in, and a declaration readable as ASCII is no UTF-16.
    return decode(content, declared.codec_info.name if declared and not declared.name.startswith("utf") else "")
