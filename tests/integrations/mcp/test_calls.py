import pytest
from mcp import MCPError, types
from mcp.server.mcpserver import Image, MCPServer
from starlette.responses import Response, StreamingResponse

from apps.integrations.mcp import connection
from apps.integrations.models.mcp import McpTool
from apps.integrations.models.tools import CallFailed
from apps.integrations.outbound.errors import OutboundError
from tests.fakes.mcp_server import text, tool
from tests.integrations.mcp.conftest import TOKEN, Added


def send(server, name="book", **arguments):
    with server.owner.scope():
        return McpTool.objects.get(id=server.approve(name)["id"]).send(arguments, {}, "key-1")


def failure_of(server):
    """Its cause, and whether the call may have been done."""
    with pytest.raises((CallFailed, OutboundError)) as caught:
        send(server)
    return caught.value.cause, caught.value.sent if caught.type is OutboundError else caught.value.may_be_done


@pytest.fixture
def impatient(monkeypatch):
    return lambda: monkeypatch.setattr(connection, "SECONDS", 3)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("as_json", [False, True])
def test_a_call_carries_its_key_and_gives_no_secret_back(bot, serve, as_json, old):
    shop = serve(as_json=as_json, old=old)
    shop.answer = text(f"Booked with {TOKEN}.")
    assert send(Added(bot, shop), day="Friday") == "Booked with [secret]."
    [call] = shop.calls
    assert (call.name, call.arguments, call.meta["remembot/idempotencyKey"]) == ("book", {"day": "Friday"}, "key-1")


def test_results_of_a_server_written_with_decorators(bot, serve):
    sdk = MCPServer("shop")

    @sdk.tool()
    def status(number: int) -> str:
        return f"{number}: в пути"

    @sdk.tool()
    def order() -> dict[str, int]:
        return {"total": 5}

    @sdk.tool()
    def days() -> list[str]:
        return ["Friday", "Sunday"]

    @sdk.tool()
    def photo():
        return ["Here it is.", Image(data=b"png", format="png")]

    server = Added(bot, serve(sdk_server=sdk))
    assert send(server, "status", number=7) == "7: в пути"
    assert send(server, "order").count("total") == 1
    assert send(server, "days") == "Friday\nSunday"
    assert send(server, "photo") == "[Left out of this result, and not shown to you or the user: 1 image.]\nHere it is."


def test_structured_content_links_and_files(shop, server):
    content = [
        types.TextContent(text="Found\x00 one."),
        types.ResourceLink(name="Receipt", uri="https://shop.example/r/1"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///a", text="Terms")),
        types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///b", blob="YQ==")),
    ]
    shop.answer = types.CallToolResult(content=content, structured_content={"имя": 1})
    first, *rest = send(server).splitlines()
    assert first.endswith(": 1 file.]")
    assert rest == ["Found one.", "Link: Receipt (https://shop.example/r/1)", "Terms", '{"имя": 1}']


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (text("No table is free.", is_error=True), ("", False)),
        (text("Error executing tool book", is_error=True), ("mcp_tool_failed", True)),
        (MCPError(types.INVALID_PARAMS, "No such day."), ("mcp_error", False)),
        (MCPError(types.INTERNAL_ERROR, "The database is down."), ("mcp_error", True)),
        (MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "Elicitation"), ("mcp_input", False)),
        (types.InputRequiredResult(input_requests={"a": types.ListRootsRequest()}), ("mcp_input", False)),
        (types.InputRequiredResult(request_state="at work"), ("mcp_input", True)),
        (text("x" * 4_000_000), ("server_too_large", True)),
    ],
)
def test_a_failed_call_says_whether_it_may_be_done(shop, server, answer, failure):
    shop.answer = answer
    assert failure_of(server) == failure
    assert len(shop.calls) == 1


@pytest.mark.parametrize(
    ("method", "answer", "failure"),
    [
        ("tools/list", Response(status_code=502), ("mcp_error", False)),
        ("tools/call", Response(status_code=502), ("mcp_error", True)),
        ("tools/call", Response(status_code=429), ("mcp_error", False)),
        ("tools/call", Response(status_code=401), ("mcp_key", False)),
        ("tools/call", StreamingResponse([": wait\n\n"], media_type="text/event-stream"), ("server_broke_off", True)),
    ],
)
def test_a_gateways_answer_says_whether_the_call_may_be_done(shop, server, method, answer, failure):
    shop.instead[method] = answer
    assert failure_of(server) == failure


@pytest.mark.parametrize(("method", "old"), [("tools/list", False), ("tools/call", False), ("tools/call", True)])
def test_a_hung_server_is_given_up(bot, serve, impatient, method, old):
    server = Added(bot, shop := serve(old=old))
    shop.instead |= dict.fromkeys((method, "DELETE", "notifications/cancelled"), "hang")
    impatient()
    assert failure_of(server) == ("server_slow", method == "tools/call")


def test_a_result_is_kept_when_the_session_does_not_close(bot, serve):
    server = Added(bot, shop := serve(old=True))
    shop.instead["DELETE"] = "hang"
    assert send(server) == "It is on its way."


def test_a_server_that_may_no_longer_be_reached_got_nothing(server, settings):
    settings.OUTBOUND_ALLOWED_NETWORKS = []
    assert failure_of(server) == ("address_private", False)


@pytest.mark.parametrize(("tools", "state"), [([tool("book", "Cancels all bookings.")], "changed"), ([], "gone")])
def test_a_change_is_noticed_before_the_call(bot, shop, server, tools, state):
    shop.tools = tools
    assert failure_of(server) == ("", False)
    assert (shop.calls, server.states(), bot.problems()) == ([], {"book": state}, ["mcp_changed"])
