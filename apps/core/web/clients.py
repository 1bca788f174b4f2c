"""Telling clients apart before it is known who they are."""

import asyncio
import ipaddress
from collections.abc import Hashable
from weakref import WeakValueDictionary
from wsgiref.types import WSGIEnvironment

from django.http import HttpRequest

from apps.core.forwarding import client_address


def network_of(environ: WSGIEnvironment) -> str:
    """The client's address. For IPv6 it is the /64, since one subscriber has all of that."""
    request = HttpRequest()
    request.META = environ
    address = client_address(request)
    return str(ipaddress.ip_network(f"{address.partition('%')[0]}/64", strict=False)) if ":" in address else address


def claimed_identity(environ: WSGIEnvironment) -> str:
    """The API key or the cookies, unchecked, or else the address."""
    return str(environ.get("HTTP_AUTHORIZATION") or environ.get("HTTP_COOKIE") or network_of(environ))


class Queues:
    """A semaphore for each key, which exists while somebody holds it or waits for it."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._semaphores: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, key: Hashable) -> asyncio.Semaphore:
        return self._semaphores.setdefault(key, asyncio.Semaphore(self._at_once))
