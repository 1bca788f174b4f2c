"""The `env` that settings are read with, and the casts that check a variable's value."""

import ipaddress
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import environ

from config.hosts import is_loopback

T = TypeVar("T")

names: set[str] = set()  # Every variable that has been read.
mistakes: list[str] = []  # A system check reports these.


class Env(environ.Env):  # type: ignore[misc]
    def __call__(self, var: str, cast: Callable[[str], T], default: T) -> T:
        """An empty variable gives the default, and so does a wrong one, which is also noted in `mistakes`."""
        value: T = self.get_value(var, cast, default)
        return value

    def get_value(self, var: str, cast: Any = None, default: Any = "", parse_default: bool = False) -> Any:
        """Overridden, because django-environ would treat a secret that starts with `$` as a variable's name."""
        names.add(var)
        value = os.environ.get(var, "").strip()
        try:
            return self.parse_value(value, cast) if value else default
        except ValueError as error:
            mistakes.append(f"{var} {error}")
            return default


env = Env()


def words(value: str) -> list[str]:
    return value.replace(",", " ").split()


def number(value: str, least: int = 0) -> int:
    if value.isascii() and value.isdigit() and int(value) >= least:
        return int(value)
    raise ValueError(f"is {value!r}. Set it to a whole number from {least} up.")


def positive(value: str) -> int:
    return number(value, least=1)


def switch(value: str) -> bool:
    """Parses yes or no strictly. `env.bool` would read a misspelt yes as no."""
    if value.lower() not in ("yes", "true", "on", "1", "no", "false", "off", "0"):
        raise ValueError(f"is {value!r}. Set it to yes or no.")
    return value.lower() in Env.BOOLEAN_TRUE_STRINGS


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    def cast(value: str) -> str:
        if value.lower() not in choices:
            raise ValueError(f"is {value!r}. Set it to one of {', '.join(choices)}.")
        return value.lower()

    return cast


def networks(value: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(word, strict=False) for word in words(value)]
    except ValueError:
        raise ValueError(f"holds {value!r}. List addresses or networks, such as 127.0.0.1, 10.0.0.0/8.") from None


def url(example: str, schemes: Collection[str] = ("http", "https")) -> Callable[[str], str]:
    def cast(value: str) -> str:
        with suppress(ValueError):
            parts = urlsplit(value)
            is_http = parts.scheme in ("http", "https")
            if parts.scheme in schemes and parts.port != 0 and (parts.hostname or not is_http):
                return value.rstrip("/") if is_http else value
        # The message leaves the value out, since it may hold a password.
        raise ValueError(f"is not a usable address. It should look like {example}")

    return cast


def public_url(value: str) -> str:
    value = url("https://bots.example.com")(value)
    parts = urlsplit(value)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise ValueError("must start with https://, as Telegram requires. Unset it to use long polling.")
    return value


def bucket() -> dict[str, str | None]:
    """django-storages' options, or none if files are kept on disk."""
    needed = {
        "bucket_name": env("S3_BUCKET", str, ""),
        "access_key": env("S3_ACCESS_KEY", str, ""),
        "secret_key": env("S3_SECRET_KEY", str, ""),
    }
    where = {
        "endpoint_url": env("S3_ENDPOINT_URL", url("https://s3.example.com"), None),
        "region_name": env("S3_REGION", str, None),
    }
    if all(needed.values()):
        return {**needed, **where}
    if any(needed.values()):
        mistakes.append("S3_BUCKET, S3_ACCESS_KEY and S3_SECRET_KEY go together. Set all three, or none for the disk.")
    return {}
