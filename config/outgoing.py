"""The environment's proxies for outgoing calls, and which of them an address goes through."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from config import variables

NAMES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
PORTS = {"http": 80, "https": 443, "socks5h": 1080}
# Stands in for a wrong address. Its name never resolves, so a command that runs in spite of it sends nothing direct.
UNUSABLE = "http://proxy.invalid"
AMAZON_S3 = "https://s3.amazonaws.com"  # What NO_PROXY is matched against for a bucket with no S3_ENDPOINT_URL.


class Parts(NamedTuple):
    host: str
    port: int
    username: str
    password: str


@dataclass(frozen=True)
class Proxies:
    https: str = field(default="", repr=False)
    http: str = field(default="", repr=False)
    exempt: tuple[str, ...] = ()

    def for_url(self, url: str) -> str:
        """The proxy's address, with its password. Empty if the call goes direct."""
        if not (self.https or self.http):
            return ""
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or PORTS.get(parts.scheme, 0)
        if any(_covers(entry, host, port) for entry in self.exempt):
            return ""
        return self.https if parts.scheme == "https" else self.http


def from_environment() -> Proxies:
    https, http, either = (_address_in(name) for name in NAMES[:3])
    return Proxies(https or either, http or either, tuple(variables.words(variables.env("NO_PROXY", str, "").lower())))


def spelled_alike(values: Mapping[str, str]) -> dict[str, str]:
    """The proxy variables in both cases and in one form, since each library reads them in its own way."""
    found = {}
    for name in NAMES:
        if value := values.get(name.lower(), "").strip() or values.get(name, "").strip():
            found[name] = found[name.lower()] = value if name == "NO_PROXY" else _with_scheme(value)
    return found


def is_socks(proxy: str) -> bool:
    return proxy.startswith("socks")


def parts_of(proxy: str) -> Parts:
    parts = urlsplit(proxy)
    login = unquote(parts.username or ""), unquote(parts.password or "")
    return Parts(parts.hostname or "", parts.port or PORTS[parts.scheme], *login)


def shown(proxy: str) -> str:
    """The address without its name and password."""
    parts = urlsplit(proxy)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _with_scheme(address: str) -> str:
    """A SOCKS proxy always looks names up itself: where a service is blocked, the local DNS often lies about it."""
    scheme, found, rest = address.partition("://")
    if not found:
        return f"http://{address}"
    return f"{'socks5h' if scheme.lower() in ('socks', 'socks5') else scheme.lower()}://{rest}"


def _address_in(name: str) -> str:
    if not (written := variables.env(name, str, "")):
        return ""
    with suppress(ValueError):
        parts = urlsplit(_with_scheme(written))
        is_bare = parts.path in ("", "/") and not re.search(r"[\s?#]", written) and unquote(written).isascii()
        if is_bare and parts.scheme in PORTS and re.fullmatch(r"[\w.:-]+", parts.hostname or "") and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}"
    # The message leaves the value out, since it may hold a password.
    variables.mistakes.append(
        f"{name} (or {name.lower()}) is not a usable proxy. Write it as socks5://USER:PASSWORD@HOST:PORT or "
        "http://USER:PASSWORD@HOST:PORT, in Latin letters, with any / ? # in the password as %2F %3F %23."
    )
    return UNUSABLE


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is `*`, an address, a network, or a name with its subdomains and perhaps a port."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    name = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or host == name or host.endswith(f".{name}")
