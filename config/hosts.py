"""The address that the web server listens on, and whether other machines can reach it."""

import ipaddress
import os

DEFAULT_SITE = "http://127.0.0.1:8000"
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # Each with the loopback address that it includes.
_VARIABLE = "REMEMBOT_LISTENING_ON"


def listen_on(host: str) -> None:
    """Passes `--host` on to the settings of the processes that this one starts."""
    os.environ[_VARIABLE] = host


def listening_on() -> str:
    return os.environ.get(_VARIABLE, "127.0.0.1")


def own_addresses() -> list[str]:
    """What a browser may send as the Host without any setting."""
    return list(dict.fromkeys(["localhost", "127.0.0.1", "[::1]", in_a_url(listening_on())]))


def in_a_url(host: str) -> str:
    host = EVERY_ADDRESS.get(host, host)
    return f"[{host}]" if ":" in host else host


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
