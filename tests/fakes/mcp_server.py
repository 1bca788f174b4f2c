"""An owner's MCP server on loopback, made with the official SDK."""

import asyncio
import json
import socket
import threading

import uvicorn
from mcp import types
from mcp.server import Server
from starlette.datastructures import Headers
from starlette.responses import Response


def tool(name, description="Finds an order.", *, hints=None, **properties):
    schema = {"type": "object", "properties": properties}
    return types.Tool(name=name, description=description, input_schema=schema, annotations=hints)


def text(words, **more):
    return types.CallToolResult(content=[types.TextContent(text=words)], **more)


class McpFake:
    """`answer` is every call's result, or an exception to raise. `instead` holds, by method, what answers in the
    SDK's place: a response, or "hang". An `old` server has the handshake and sessions of before 2026."""

    def __init__(self, *, as_json=False, old=False, sdk_server=None):
        self.tools = [
            tool("find_order", hints={"readOnlyHint": True}, number={"type": "string"}, client={"type": "integer"}),
            tool("book", "Books a table.", day={"type": "string"}),
        ]
        self.answer, self.page_size, self.calls, self.headers = text("It is on its way."), 100, [], []
        self.instead = {"server/discover": Response(status_code=400)} if old else {}
        sdk_server = sdk_server or Server("shop", on_list_tools=self._list, on_call_tool=self._call)
        self._app = sdk_server.streamable_http_app(json_response=as_json)
        listening = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        options = {"interface": "asgi3", "ws": "none", "log_config": None, "access_log": False}
        self._server = uvicorn.Server(uvicorn.Config(self._serve, **options))
        threading.Thread(target=self._server.run, args=[[listening]], daemon=True).start()

    def close(self):
        self._server.should_exit = True

    async def _list(self, context, params):
        start = int(params.cursor) if params and params.cursor else 0
        end = start + self.page_size
        return types.ListToolsResult(tools=self.tools[start:end], next_cursor=str(end) if self.tools[end:] else None)

    async def _call(self, context, params):
        self.calls.append(params)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self.headers.append(Headers(scope=scope))
        read = [await receive()]
        while read[-1].get("more_body"):
            read.append(await receive())
        body = b"".join(part.get("body", b"") for part in read)
        method = json.loads(body).get("method") if body else scope["method"]

        async def receive_again():
            return read.pop(0) if read else await receive()

        instead = self.instead.get(method, self.instead.get("*"))
        if instead != "hang":
            return await (instead or self._app)(scope, receive_again, send)
        while not self._server.should_exit:
            await asyncio.sleep(0.05)
        return await Response(status_code=503)(scope, receive, send)
