"""A proxy that speaks SOCKS5 and HTTP on one loopback port, asks for a password, and connects to loopback alone."""

import base64
import re
import selectors
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import quote, urlsplit

USER, PASSWORD = "ann", "p@ss/w#rd:of the proxy"
HANG_UP, SILENT, GARBAGE = "hang up", "silent", "garbage"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.asked = []  # The host and port of each connection that was let through.
        self.trouble = None  # HANG_UP, SILENT, GARBAGE, or a status. SOCKS has one refusal for all statuses.
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def url(self, scheme, password=PASSWORD):
        return f"{scheme}://{USER}:{quote(password, safe='')}@127.0.0.1:{self.server_address[1]}"

    def carried(self, url):
        return (urlsplit(url).hostname, urlsplit(url).port) in self.asked


class Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with suppress(OSError):
            first, trouble = self.rfile.read(1), self.server.trouble
            if trouble in (SILENT, GARBAGE):
                self.wfile.write(b"SSH-2.0-OpenSSH\r\n\r\n" if trouble == GARBAGE else b"")
                self.rfile.read()
            elif first and trouble != HANG_UP:
                self.socks() if first == b"\x05" else self.http(first)

    def socks(self):
        if 2 not in self.counted():
            return self.wfile.write(b"\x05\xff")
        self.wfile.write(b"\x05\x02")
        self.rfile.read(1)
        if (self.counted().decode(), self.counted().decode()) != (USER, PASSWORD):
            return self.wfile.write(b"\x01\x01")
        self.wfile.write(b"\x01\x00")
        host = self.counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(bytes([5, 5 if self.server.trouble else 0, 0, 1, *bytes(6)]))
        return self.server.trouble or self.relay(host, port)

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def http(self, head):
        while not head.endswith(b"\r\n\r\n") and (line := self.rfile.readline()):
            head += line
        known = base64.b64encode(f"{USER}:{PASSWORD}".encode()) in head
        if status := self.server.trouble or (None if known else 407):
            page = "<html>Refused</html>"
            self.wfile.write(f"HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: 20\r\n\r\n{page}".encode())
            self.rfile.read()
            return
        method, target, _ = head.decode().split(" ", 2)
        place = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if method == "CONNECT":
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self.relay(place.hostname, place.port, b"" if method == "CONNECT" else head)

    def relay(self, host, port, head=b""):
        self.server.asked.append((host, port))
        with socket.create_connection(("127.0.0.1", port)) as service, selectors.PollSelector() as selector:
            service.sendall(_without_the_host(head))
            selector.register(service, selectors.EVENT_READ, self.connection)
            selector.register(self.connection, selectors.EVENT_READ, service)
            while data := (ready := selector.select()[0][0]).fileobj.recv(65536):
                ready.data.sendall(_without_the_host(data) if head else data)


def _without_the_host(request):
    return re.sub(rb"\A([A-Z]+) http://[^/]+", rb"\1 ", request)
