import json
import selectors
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):  # Some tests kill the caller.
            self.server.fake.handle(self, self._parsed(body))

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_POST

    def _parsed(self, body):
        if self.headers.get_content_type() == "multipart/form-data" and hasattr(self.server.fake, "parse_form"):
            return self.server.fake.parse_form(self.headers["Content-Type"], body)
        return self.server.fake.parse(body)

    def answer(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def hang_up(self):
        self.close_connection = True

    def caller_leaves_within(self, seconds):
        """A caller that waits for its answer sends nothing, so anything to read is the connection's end."""
        with selectors.PollSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            return bool(selector.select(seconds))

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass


class Fake:
    """An outside service on a loopback port."""

    def __init__(self, tls=None):
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
            self.url = f"https://localhost:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.reset()

    def parse(self, body):
        return json.loads(body or "{}")
