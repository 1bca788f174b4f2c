"""The proxies through which Telegram accounts are reached, written as Telegram shares them or as SOCKS addresses."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from config import outgoing, variables

SECRET_BYTES = 16


@dataclass(frozen=True)
class Proxy:
    kind: str  # mtproto, socks5, socks4, http, or direct for none.
    host: str = ""
    port: int = 0
    username: str = ""
    secret: str = field(default="", repr=False)  # A password, or MTProto's secret in hex.

    def __str__(self) -> str:
        return f"{self.kind}://{self.host}:{self.port}" if self.host else self.kind


DIRECT = Proxy("direct")


def listed_in(name: str) -> list[Proxy]:
    found = []
    for number, written in enumerate(variables.words(variables.env(name, str, "")), 1):
        try:
            found.append(parse(written))
        except ValueError as error:  # The message leaves the value out, since it holds a secret.
            variables.mistakes.append(f"Proxy {number} of {name} cannot be used: {error}.")
    return found


def usual(proxies: outgoing.Proxies) -> Proxy:
    """The way that the environment gives to Telegram. Telethon cannot speak TLS to a proxy."""
    address = proxies.for_url("https://api.telegram.org")
    if not address or address.startswith("https://"):
        return DIRECT
    return Proxy("socks5" if outgoing.is_socks(address) else "http", *outgoing.parts_of(address))


def parse(written: str) -> Proxy:
    if written.lower() == DIRECT.kind:
        return DIRECT
    parts = urlsplit(written)
    link, query = f"{parts.netloc}{parts.path}".rstrip("/").rpartition("/")[2], dict(parse_qsl(parts.query))
    if parts.scheme in ("socks5", "socks5h", "socks4") and parts.hostname and re.search(r":\d+$", parts.netloc):
        login = unquote(parts.username or ""), unquote(parts.password or "")
        return Proxy(parts.scheme[:6], parts.hostname, parts.port or 0, *login)
    if link in ("proxy", "socks") and query.get("server") and re.fullmatch(r"[0-9]{1,5}", query.get("port", "")):
        place = query["server"], int(query["port"])
        if link == "socks":
            return Proxy("socks5", *place, query.get("user", ""), query.get("pass", ""))
        return Proxy("mtproto", *place, secret=_secret_in(query.get("secret", "")))
    raise ValueError("write it as socks5://USER:PASSWORD@HOST:PORT or tg://proxy?server=HOST&port=PORT&secret=SECRET")


def _secret_in(written: str) -> str:
    try:
        secret = bytes.fromhex(written)
    except ValueError:
        secret = base64.urlsafe_b64decode(written.replace(" ", "-") + "==")
    if len(secret) > SECRET_BYTES and secret[0] == 0xEE:
        raise ValueError("its secret asks for fake TLS, which Telethon does not speak")
    if len(secret) != SECRET_BYTES + (len(secret) > SECRET_BYTES and secret[0] == 0xDD):
        raise ValueError("its secret is not 32 hex digits, or dd and 32 more")
    return secret[-SECRET_BYTES:].hex()
