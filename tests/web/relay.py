"""A network between a client and the test's Postgres, which can swallow what it is given."""

import select
import socket
import threading
from contextlib import suppress

from django.db import connection


class Relay:
    def __init__(self):
        self._postgres = "{HOST}/.s.PGSQL.{PORT}".format(**connection.settings_dict)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._open, self._swallowed, self._swallows_new = set(), set(), False
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for one in (self._listener, *self._open):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def swallow(self, *, new_ones_too):
        """The connections that are open now stay open, and never carry anything again."""
        self._swallows_new = new_ones_too
        self._swallowed |= self._open

    def mend(self):
        self._swallows_new = False

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        self._open.add(client)
        if self._swallows_new:
            self._swallowed.add(client)
        with suppress(OSError), client, socket.socket(socket.AF_UNIX) as server:
            server.connect(self._postgres)
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(65536):
                if client not in self._swallowed:
                    (server if sender is client else client).sendall(data)
