import ipaddress
import json
import socket
import threading
from dataclasses import dataclass
from email.message import Message

from tests.fakes.server import Fake


@dataclass
class Heard:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Website(Fake):
    """An owner's own server. `pages` holds, by path, the arguments of `answer` or a function of the handler."""

    def reset(self):
        self.heard, self.pages, self.otherwise = [], {}, (200, {"ok": True})
        self.released = threading.Event()

    def parse(self, body):
        return body

    def handle(self, handler, body):
        self.heard.append(Heard(handler.command, handler.path, handler.headers, body))
        page = self.pages.get(handler.path) or self.pages.get(handler.path.partition("?")[0], self.otherwise)
        page(handler) if callable(page) else handler.answer(*page)

    def hang(self, handler):
        """A page that never answers."""
        while not (self.released.is_set() or handler.caller_leaves_within(0.1)):
            pass
        handler.hang_up()

    def close(self):
        self.released.set()
        threading.Thread(target=lambda: (self._server.shutdown(), self._server.server_close()), daemon=True).start()


class Names(dict):
    """A name server that knows only what a test tells it, and only addresses of this machine."""

    def look_up(self, name):
        found = self.get(name, ["127.0.0.1"] if name == "localhost" else None)
        if not found:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        found = found() if callable(found) else found
        assert all(ipaddress.ip_address(one).is_loopback for one in found)
        return found
