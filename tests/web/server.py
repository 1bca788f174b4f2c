"""The real web server on the test's database, and clients that take their time."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

from django import db

from tests.ops.running import REMEMBOT, free_port
from tests.waiting import eventually


def database_url():
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{db.connection.settings_dict['NAME']}")


def headers_of(owner):
    return {"Authorization": f"Bearer {owner.key}", "Content-Type": "application/json"}


class Server:
    def __init__(self, process, port, sockets):
        self.process, self._port, self._sockets = process, port, sockets

    def listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def ask(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            with suppress(BrokenPipeError, ConnectionResetError):  # The answer may come first.
                connection.request(method, path, body, headers or {})
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def deliver(self, bot, update):
        secret = {"X-Telegram-Bot-Api-Secret-Token": bot.account.webhook["secret_token"]}
        return self.ask("POST", urlsplit(bot.account.webhook["url"]).path, json.dumps(update), secret)[0]

    def begin(self, method, path, headers, start=b""):
        """Sends a request's head and the start of its body, and reads nothing."""
        client = self._sockets.enter_context(socket.create_connection(("127.0.0.1", self._port), timeout=60))
        lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *(f"{name}: {one}" for name, one in headers.items())]
        client.sendall("\r\n".join([*lines, "", ""]).encode() + start)
        return client


def answer_on(client):
    answer = HTTPResponse(client)
    answer.begin()
    return answer


@contextmanager
def serving(folder, **settings):
    port = free_port()
    env = os.environ | {"DATABASE_URL": database_url().geturl(), "REMEMBOT_HOME": str(folder)} | settings
    with subprocess.Popen([REMEMBOT, "web", "--port", str(port)], env=env, cwd=folder) as process:
        try:
            with ExitStack() as sockets:
                eventually((server := Server(process, port, sockets)).listens, 90)
                yield server
        finally:
            process.terminate()
