"""Storing what a server lists, and switching off the tools that are no longer as they were approved."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from apps.bots.access import lock_bot
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss, report, succeeded
from apps.core.text import shorten
from apps.integrations.mcp.definitions import Definition, as_stored
from apps.integrations.models.mcp import McpServer, McpTool
from apps.llm.calls import Json

CHECK_EVERY = timedelta(hours=1)

_ABOUT_THE_KEY = ("mcp_key", "mcp_no_key", "mcp_oauth")


def tools_of(server: McpServer) -> QuerySet[McpTool]:
    return McpTool.objects.filter(server=server)


def note_tools(server: McpServer, listed: list[Definition], started: datetime) -> None:
    # Checking many schemas takes seconds, so it is done before the bot is locked.
    known = set(tools_of(server).filter(gone=False).values_list("definition_hash", flat=True))
    _store(server, listed, {one.hash: as_stored(one) for one in listed if one.hash not in known}, started)


@transaction.atomic
def _store(server: McpServer, listed: list[Definition], checked: dict[str, Json], started: datetime) -> None:
    failure_before = server.failure
    if not _note_check(server, started, ""):
        return
    stored, were_on = {tool.remote_name: tool for tool in tools_of(server)}, []
    for name, definition in _by_name(listed, stored).items():
        tool = stored.pop(name, None) or _new_tool(server, name)
        if tool.gone or tool.definition_hash != definition.hash:
            were_on += [name] * tool.enabled
            _redefine(tool, definition.hash, checked.get(definition.hash) or as_stored(definition))
    vanished = tools_of(server).filter(remote_name__in=stored)
    vanished.filter(approved_hash="").delete()
    vanished.filter(enabled=True).update(enabled=False, suspended=True)
    vanished.update(gone=True)
    if were_on := were_on + [name for name, tool in stored.items() if tool.enabled]:
        report(server.bot, Problem.Area.MCP, "mcp_changed", shorten(f"{server.name}: {', '.join(were_on)}", 500))
    succeeded(server.bot, Problem.Area.MCP, about=[server.id])
    dismiss_what_is_mended(server.bot, failure_before, *_ABOUT_THE_KEY)


@transaction.atomic
def note_failure(server: McpServer, cause: str, detail: str, started: datetime) -> None:
    """The tools stay on, since each call looks at its definition first."""
    if _note_check(server, started, cause) and tools_of(server).filter(enabled=True).exists():
        detail = f"{server.name}: {detail}" if detail else server.name
        report(server.bot, Problem.Area.MCP, cause, detail, about=server.id)


def dismiss_what_is_mended(bot: Bot, *causes: str) -> None:
    """A bot has one problem for each cause, so it stays while another of its servers or tools has that cause."""
    lasting = set(McpServer.objects.filter(bot=bot).values_list("failure", flat=True))
    if McpTool.objects.filter(bot=bot, suspended=True).exists():
        lasting.add("mcp_changed")
    for cause in {*causes, "mcp_changed"} - lasting - {""}:
        dismiss(bot, Problem.Area.MCP, cause)


def _note_check(server: McpServer, started: datetime, failure: str) -> bool:
    """Locks the bot. False if the server has been deleted, edited or checked again since this check began."""
    lock_bot(server.bot)
    values = {"checked_at": started, "next_check_at": started + CHECK_EVERY, "failure": failure}
    vars(server).update(values)
    return bool(McpServer.objects.filter(id=server.id, checked_at__lte=started).update(**values))


def _by_name(listed: list[Definition], stored: dict[str, McpTool]) -> dict[str, Definition]:
    """Of two with one name, one that is not approved counts, since the server may run either."""
    chosen: dict[str, Definition] = {}
    for definition in listed:
        name = definition.remote_name
        if name not in chosen or (name in stored and chosen[name].hash == stored[name].approved_hash):
            chosen[name] = definition
    return chosen


def _new_tool(server: McpServer, name: str) -> McpTool:
    safe = {"enabled": False, "writes": True, "confirm": True, "callers": McpTool.Callers.ADMINS}
    return McpTool(workspace_id=server.workspace_id, bot_id=server.bot_id, server=server, remote_name=name, **safe)


def _redefine(tool: McpTool, definition_hash: str, values: Json) -> None:
    only_read = tool.says_it_only_reads
    vars(tool).update(values, definition_hash=definition_hash, gone=False)
    tool.suspended, tool.enabled = tool.suspended or tool.enabled, False
    if only_read and not tool.says_it_only_reads:
        tool.writes = tool.confirm = True
    tool.save()
