"""What a download holds: a page's links and text, or a sitemap's addresses. This runs in the sandbox."""

import gzip
import hashlib
import html
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from email.message import Message
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import webencodings
from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from apps.core.sandbox import Unreadable
from apps.core.text import clean_text, one_line
from apps.integrations.sites import links, menus, signs
from apps.integrations.sites.survey import Survey
from apps.knowledge.formats import marks
from apps.knowledge.formats.grids import flattened
from apps.knowledge.formats.web import page_blocks, page_tree
from apps.knowledge.formats.web.saved import SavedPage, is_web_page, saved_page

MOST_LINKS = 1000
LARGEST_SITEMAP = 50 * 1024 * 1024

_EXTENSIONS = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "text/markdown": ".md",
    "text/plain": ".txt",
}
_PAGES = ("text/html", "application/xhtml+xml")
_BINARY = (b"%PDF-", b"PK\x03\x04")
_WITH_A_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def read_page(path: str, address: str, headers: str, earlier_menus: str) -> Iterator[dict[str, Any]]:
    """`headers` is a JSON list of pairs, and `earlier_menus` a file of digests."""
    content, about = Path(path).read_bytes(), Message()
    for name, value in json.loads(headers):
        about[name] = value
    kind, charset = about.get_content_type() if "content-type" in about else "", about.get_content_charset() or ""
    orders = {order for line in about.get_all("x-robots-tag", []) for order in _orders(line)}
    if not content.startswith(_BINARY) and (kind in _PAGES or is_web_page(content, "")):
        text = _decoded(content, charset) or saved_page(content).html
        survey = _of_a_page(text, address, orders, set(Path(earlier_menus).read_text().split()))
    else:
        survey = _of_a_file(content, about.get_filename() or _last_part(address), kind, charset)
    if orders & {"noindex", "none"} and survey.cause != "page_barrier":
        survey.cause = "page_noindex"
    yield asdict(survey)


def read_sitemap(path: str, scope: str) -> Iterator[dict[str, Any]]:
    content = Path(path).read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_SITEMAP)
    content = content.removeprefix(b"\xef\xbb\xbf").strip()
    pages, sitemaps = content.decode(errors="replace").splitlines(), []
    if content.startswith(b"<"):
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True, recover=True))
        pages, sitemaps = (
            [one.text or "" for one in root.iterfind(f"{{*}}{tag}/{{*}}loc")] for tag in ("url", "sitemap")
        )
    ours = (one for one in _addresses(pages, "") if links.within(scope, one))
    yield {"pages": list(islice(ours, MOST_LINKS)), "sitemaps": list(islice(_addresses(sitemaps, ""), MOST_LINKS))}


def _of_a_page(source: str, address: str, orders: set[str], earlier_menus: set[str]) -> Survey:
    """Adds the page's own orders to robots to `orders`."""
    tree = page_tree(source)
    for name in ("robots", "remembot"):
        orders.update(*map(_orders, _values(tree, f"meta[name={name} i]", "content")))
    base = links.absolute(next(_values(tree, "base[href]", "href"), ""), address) or address
    targets = [*_values(tree, ":is(a, area):not([rel~=nofollow i])", "href"), *_values(tree, "frame, iframe", "src")]
    ours = (one for one in _addresses(dict.fromkeys(targets), base) if links.is_same_site(one, address))
    found = list(dict.fromkeys(ours))[:MOST_LINKS]
    title = one_line(node.text()) if (node := tree.css_first("head > title") or tree.css_first("h1")) else ""
    survey = Survey(name=title or _last_part(address), links=[] if orders & {"nofollow", "none"} else found)
    survey.has_links = bool(set(found) - {links.normal(address)})
    survey.canonical = next(_addresses(_values(tree, "head > link[rel=canonical i]", "href"), base), None)
    if PurePosixPath(survey.name).suffix.lower() in (".pdf", ".docx"):  # The readers would believe such a name.
        survey.name += ".html"

    has_scripts = tree.css_first("script") is not None
    tree.strip_tags(["script", "title"])
    survey.digest = _digest(_words(tree, base))
    survey.menus = menus.cut_repeated(tree.body, earlier_menus) if tree.body else []
    words = _words(tree, base)
    survey.own_digest, survey.length = _digest(f"{title}\n{words}"), len(words)
    survey.text = f'<!doctype html><base href="{html.escape(base)}"><title>{html.escape(title)}</title>{tree.html}'

    sent_on = (re.search(r"url\s*=\s*['\"]?([^'\"]+)", one, re.I) for one in _refreshes(tree))
    if len(words) < signs.SHORT and (target := next(filter(None, sent_on), None)):
        survey.redirect = links.absolute(target[1], base)
    tree.strip_tags(["nav"])
    own = one_line(_words(tree, base).replace(marks.PICTURE, "").replace(marks.OBJECT, ""))
    survey.cause = signs.cause_in(title, own, has_scripts=has_scripts)
    return survey


def _of_a_file(content: bytes, name: str, kind: str, charset: str) -> Survey:
    is_named_so = PurePosixPath(name).suffix.lower() in _EXTENSIONS.values()
    if not (is_named_so or kind in (*_EXTENSIONS, "") or content.startswith(_BINARY)):
        raise Unreadable("page_kind")
    if not is_named_so:
        name += _EXTENSIONS.get(kind, "")
    digest = hashlib.sha256(content).hexdigest()
    is_text = kind.startswith("text/") and not content.startswith(_BINARY)
    text = _decoded(content, charset) if is_text else None
    return Survey(name=name, text=text, digest=digest, own_digest=digest, length=len(content), is_file=True)


def _decoded(content: bytes, charset: str) -> str | None:
    """By the header's charset, unless the bytes are plainly UTF-8. None if the content has to tell."""
    declared = webencodings.lookup(charset)
    if not (declared and declared.name.startswith(("utf-16", "iso-2022"))):
        text = content.decode("utf-8-sig", "replace")
        # A page often has one letter that was cut in half.
        if text.count("\ufffd") * 10 <= len(text) - len(text.encode("ascii", "ignore")):
            return text
    return str(webencodings.decode(content, declared)[0]) if declared and declared.name != "utf-8" else None


def _orders(line: str) -> set[str]:
    """The orders in a robots tag or header, unless it names another robot."""
    robot, colon, rest = (line := line.lower()).partition(":")
    if colon and "," not in robot and robot.strip() not in _WITH_A_VALUE:
        line = rest if robot.strip() == "remembot" else ""
    return {word for order in line.split(",") if ":" not in order for word in order.split()}


def _words(tree: LexborHTMLParser, base: str) -> str:
    """What a reader gets. Tokens and scripts, which change with every request, are no part of it."""
    return clean_text(flattened(page_blocks(SavedPage(tree.html or "", base))))


def _refreshes(tree: LexborHTMLParser) -> Iterator[str]:
    return (one for one in _values(tree, "meta[http-equiv=refresh i]", "content") if re.match(r"\s*\d\s*[;,]", one))


def _values(tree: LexborHTMLParser, selector: str, attribute: str) -> Iterator[str]:
    return filter(None, (node.attributes.get(attribute) for node in tree.css(selector)))


def _addresses(targets: Iterable[str], base: str) -> Iterator[str]:
    return filter(None, (links.normal(target, base) for target in targets))


def _last_part(address: str) -> str:
    parts = urlsplit(address)
    return unquote(PurePosixPath(parts.path).name) or parts.netloc


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
