"""One connection to a server, through the SDK. The SDK is large, so only code that is about to connect imports this."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from apps.core.text import clean_text
from apps.integrations.mcp.definitions import Definition
from apps.integrations.models.mcp import McpServer
from apps.integrations.models.tools import CallFailed
from apps.integrations.outbound import client
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.tools.schemas import count_subschemas
from apps.llm.calls import Json

KEY_IN_META = "remembot/idempotencyKey"
SECONDS = client.SECONDS
SECONDS_TO_CLOSE = 1
MOST_TOOLS = 500
MOST_PAGES = 50
MOST_SUBSCHEMAS = 15_000  # Of all its tools. Each takes CPU time to check.
MOST_REQUESTS = 80  # A server can tell the SDK to reconnect at once, again and again.
MOST_BYTES = 3 * 1024 * 1024

_US = types.Implementation(name=client.USER_AGENT, version=version("remembot"))
_WANTS_INPUT = (types.MISSING_REQUIRED_CLIENT_CAPABILITY, types.URL_ELICITATION_REQUIRED)
_NOT_BEGUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_AFTER_CONNECTING = ("server_broke_off", "server_too_large", "server_redirects")


class Changed(Exception):
    """The tool is no longer as it was approved, so it was not called."""

    def __init__(self, listed: list[Definition]) -> None:
        self.listed = listed


def list_tools(server: McpServer) -> list[Definition]:
    """Raises CallFailed or OutboundError."""
    connection = _Connection(server)
    connection.run(connection.list_tools)
    return connection.listed


def call_tool(server: McpServer, name: str, approved_hash: str, arguments: Json, key: str) -> Json:
    """The CallToolResult, as the protocol writes it. Raises Changed, CallFailed or OutboundError."""
    connection = _Connection(server)
    connection.run(partial(connection.call_tool, name, approved_hash, arguments, key))
    if connection.result is None:
        raise Changed(connection.listed)
    if isinstance(connection.result, types.InputRequiredResult):
        # With no question in it, it means that the server is still at work.
        raise CallFailed("mcp_input", may_be_done=not connection.result.input_requests)
    return connection.result.model_dump(mode="json", by_alias=True)


@dataclass
class _Connection:
    """It keeps what has happened so far, since the SDK's exceptions tell neither the HTTP status nor what was sent."""

    server: McpServer
    listed: list[Definition] = field(default_factory=list)
    result: types.CallToolResult | types.InputRequiredResult | None = None
    called: bool = False
    finished: bool = False
    requests: int = 0
    answer: httpx2.Response | None = None  # To the latest POST.
    error: BaseException | None = None

    def run(self, work: Callable[[Client], Awaitable[None]]) -> None:
        seconds = SECONDS + SECONDS_TO_CLOSE
        try:
            client.call(self.server.workspace_id, partial(self._connect, work), seconds=seconds, most=MOST_BYTES)
        except Exception as error:
            if not (self.error or isinstance(error, OutboundError)):
                raise
            if not self.finished:  # A failure to close the session takes nothing from the result.
                raise self._failure(error) from None
        assert self.finished  # Half a list would pass for tools that have vanished.

    async def list_tools(self, session: Client) -> None:
        cursor, parts = None, 0
        for _ in range(MOST_PAGES):
            page = await session.list_tools(cursor=cursor)
            self.listed += map(_definition_of, page.tools)
            parts += sum(count_subschemas(tool.input_schema) for tool in page.tools)
            if len(self.listed) > MOST_TOOLS or parts > MOST_SUBSCHEMAS:
                break
            if not (cursor := page.next_cursor):
                return
        raise CallFailed("mcp_too_many")

    async def call_tool(self, name: str, approved_hash: str, arguments: Json, key: str, session: Client) -> None:
        await self.list_tools(session)
        if {one.hash for one in self.listed if one.name == name} == {approved_hash}:
            self.called, self.answer = True, None
            meta: Any = {KEY_IN_META: key}
            # Client.call_tool would send the call again after some answers, with no new look at the definition.
            self.result = await session.session.call_tool(name, arguments, meta=meta, allow_input_required=True)

    async def _connect(self, work: Callable[[Client], Awaitable[None]], http: httpx2.AsyncClient) -> None:
        http.headers.update(self.server.secret_headers)
        http.event_hooks = {"request": [self._on_request], "response": [self._on_response]}
        transport = streamable_http_client(self.server.url, http_client=http, max_sse_event_size=MOST_BYTES)
        try:
            # The SDK limits the time for closing a session only after one of anyio's own deadlines.
            with anyio.fail_after(SECONDS) as limit:
                # Checking a result would run the server's regular expressions on the event loop.
                async with Client(transport, client_info=_US, cache=None, validate_tool_results=False) as session:
                    try:
                        await work(session)
                        self.finished = True
                    except Exception as error:
                        self.error = error  # The deadline may pass as the session closes, and hide it.
                        raise
                    finally:
                        limit.deadline = min(limit.deadline, anyio.current_time() + SECONDS_TO_CLOSE)
        except Exception as error:
            self.error = self.error or _first_in(error)
            raise

    async def _on_request(self, request: httpx2.Request) -> None:
        self.requests += 1
        if self.requests > MOST_REQUESTS:
            raise OutboundError("server_broke_off")
        if self._decides(request):
            self.answer = None

    async def _on_response(self, response: httpx2.Response) -> None:
        if self._decides(response.request):
            self.answer = response

    def _decides(self, request: httpx2.Request) -> bool:
        """Once the call is accepted, a POST only answers a ping, and its status says nothing about the call."""
        return request.method == "POST" and not (self.called and self.answer and self.answer.is_success)

    def _failure(self, raised: Exception) -> Exception:
        error, status = self.error, self.answer.status_code if self.answer else 0
        may_be_done = self.called and not 300 <= status < 500
        if isinstance(error, CallFailed):
            return error
        if isinstance(error, OutboundError):
            never_left = error.cause not in _AFTER_CONNECTING and not status
            return OutboundError(error.cause, sent=may_be_done and not never_left)
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
            return self._refusal(error, status, may_be_done)
        if isinstance(error, ValidationError):
            return CallFailed("mcp_unreadable", may_be_done=may_be_done)
        if isinstance(raised, OutboundError):
            return OutboundError(raised.cause, sent=may_be_done)
        if isinstance(error, ConnectionClosedError):
            return OutboundError("server_broke_off", sent=may_be_done)
        return CallFailed("mcp_unreadable", type(error).__name__, may_be_done=may_be_done)

    def _refusal(self, error: MCPError, status: int, may_be_done: bool) -> CallFailed:
        detail = f"HTTP {status}" if status >= 300 else f"JSON-RPC {error.code}"
        if self.answer and status in (401, 403):
            if self.server.secret_headers:
                return CallFailed("mcp_key", detail)
            wants_sign_in = "resource_metadata" in self.answer.headers.get("WWW-Authenticate", "")
            return CallFailed("mcp_oauth" if wants_sign_in else "mcp_no_key", detail)
        if error.code in _WANTS_INPUT:
            return CallFailed("mcp_input")
        if 300 <= status < 400:
            return CallFailed("mcp_moved", detail)
        if self.called:
            said, begun = clean_text(error.message), may_be_done and error.code not in _NOT_BEGUN
            return CallFailed("mcp_error", detail, said=said, may_be_done=begun)
        if status == 429 or status >= 500 or (status < 300 and error.code == types.INTERNAL_ERROR):
            return CallFailed("mcp_error", detail)
        return CallFailed("mcp_not_found", detail)


def _definition_of(tool: types.Tool) -> Definition:
    hints = tool.annotations.model_dump(mode="json", by_alias=True, exclude_none=True) if tool.annotations else {}
    return Definition(tool.name, tool.description or tool.title or tool.name, tool.input_schema, hints)


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
