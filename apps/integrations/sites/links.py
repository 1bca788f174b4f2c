"""One spelling for each address, and which addresses belong to a site. The sandbox uses this too."""

import re
from collections import Counter
from pathlib import PurePosixPath
from urllib.parse import urljoin, urlsplit

import httpx2

LONGEST = 2000
DEEPEST = 10

_TRACKING = re.compile(
    r"utm_\w+|(fb|g|d|y|ys|ms|tt|tw)cl[ik]+d|[gw]braid|gad_\w+|srsltid|_ga|_gl|_openstat|_hs\w+|mc_[ce]id|igshid|etext"
    r"|roistat\w*|erid|(php|j)?sess(ion)?_?id",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_ACTION_OR_VIEW = re.compile(
    r"[?&](sort(_?by)?|order_?by|replytocom|share|print|add[-_]to[-_]\w+|set_filter|filter[\w%.]*)="
    r"|[?&]action=(add\w*|buy|edit|delete|history|login|logout)\b"
    r"|/(log-?(in|out)|sign-?(in|out)|wp-login\.php|wp-admin|cdn-cgi)/?($|\?)",
    re.IGNORECASE,
)
_NO_TEXT = re.compile(
    r"\.(jpe?g|png|gif|webp|avif|svg|ico|bmp|css|woff2?|ttf|mp[34]|webm|mov|ogg|wav|rss|atom|xml)$|/feed/?$",
    re.IGNORECASE,
)
_FILE = re.compile(r"\.(s?html?|php|aspx?|jsp|pdf|docx|xlsx|csv|txt|md)$", re.IGNORECASE)
_AROUND_A_PASTE = re.compile(r"^[\s\u200b-\u200f\ufeff<\"'«“]+|[\s\u200b-\u200f\ufeff>\"'»”]+$")


def as_meant(typed: str) -> str:
    """What an owner has typed or pasted, as a full address."""
    text = _AROUND_A_PASTE.sub("", typed)
    has_scheme = re.match(r"[a-z][a-z0-9+-]*:(?!\d)", text, re.IGNORECASE)
    return text if has_scheme else f"https://{text.removeprefix('//')}"


def absolute(link: str, base: str = "") -> str | None:
    """None unless it is a web address that can be asked for."""
    try:
        url = httpx2.URL(urljoin(base, link.strip()))
        if url.scheme not in ("http", "https") or not url.host or url.userinfo or "%" in url.host:
            return None
        server = url.netloc.decode().removesuffix(":443" if url.scheme == "https" else ":80")
        address = f"{url.scheme}://{server}{url.raw_path.decode()}"
        origin_of(address)
    except (httpx2.InvalidURL, ValueError):
        return None
    return address if len(address) <= LONGEST else None


def normal(link: str, base: str = "") -> str | None:
    """The address without what leaves it the same page: a fragment, tracking parameters, a session."""
    if (address := absolute(link, base)) is None:
        return None
    path, _, query = re.sub(r"%[0-9a-f]{2}", lambda escape: escape[0].upper(), address, flags=re.I).partition("?")
    kept = "&".join(one for one in query.split("&") if one and not _TRACKING.fullmatch(one.partition("=")[0]))
    return _SESSION_IN_PATH.sub("", path) + (f"?{kept}" if kept else "")


def origin_of(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"


def is_same_site(one: str, other: str) -> bool:
    """Sites link to themselves with and without "www", by HTTP and by HTTPS."""
    return urlsplit(one).netloc.removeprefix("www.") == urlsplit(other).netloc.removeprefix("www.")


def scope_of(given: str, reached: str) -> str:
    """A home page that leads on to /en/ still stands for the whole site. A section that has moved is followed."""
    scope = origin_of(reached) + _folder(given)
    return scope if is_same_site(given, reached) and within(scope, reached) else origin_of(reached) + _folder(reached)


def within(scope: str, address: str) -> str | None:
    """The address as the scope spells it, or None if it lies outside."""
    if is_same_site(scope, address) and f"{urlsplit(address).path}/".startswith(urlsplit(scope).path):
        return origin_of(scope) + address.removeprefix(origin_of(address))
    return None


def may_hold_text(address: str) -> bool:
    return not _NO_TEXT.search(urlsplit(address).path)


def is_trap(address: str, depth: int) -> bool:
    """A link that acts, shows a list in another order, or leads on for ever, as a calendar's does."""
    repeats = Counter(part for part in urlsplit(address).path.split("/") if part and not part.isdigit())
    return depth > DEEPEST or max(repeats.values(), default=0) > 2 or bool(_ACTION_OR_VIEW.search(address))


def _folder(address: str) -> str:
    path = urlsplit(address).path
    return f"{(str(PurePosixPath(path).parent) if _FILE.search(path) else path).rstrip('/')}/"
