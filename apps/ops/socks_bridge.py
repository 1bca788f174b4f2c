"""An HTTP proxy on loopback that passes tunnels on to a SOCKS proxy, for py-rattler, which speaks no SOCKS."""

import asyncio
import base64
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy

from config import outgoing


@asynccontextmanager
async def bridge_to(socks: str) -> AsyncIterator[str]:
    """Gives the bridge's address. It holds a password, so that other users of the machine cannot use the proxy."""
    login = f"remembot:{secrets.token_hex(16)}"
    host, port, username, password = outgoing.parts_of(socks)
    proxy = Proxy(ProxyType.SOCKS5, host, port, username or None, password or None, rdns=True)

    async def tunnel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Python 3.11 prints a traceback for a tunnel that is cancelled as the loop ends.
        with closing(writer), suppress(OSError, EOFError, ValueError, ProxyError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            if head.startswith(b"CONNECT ") and base64.b64encode(login.encode()) in head:
                name, _, number = head.split()[1].decode().rpartition(":")
                far_reader, far_writer = await asyncio.open_connection(sock=await proxy.connect(name, int(number)))
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    with closing(await asyncio.start_server(tunnel, "127.0.0.1", 0)) as server:
        yield f"http://{login}@127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(64 * 1024):
            writer.write(data)
            await writer.drain()
