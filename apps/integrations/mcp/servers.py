"""Adding, changing and deleting a bot's servers."""

import json
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.access import lock_bot
from apps.bots.causes import explain
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss
from apps.core.errors import Refusal
from apps.core.standby import require_live
from apps.core.text import one_line, shorten
from apps.integrations.mcp.checks import ask_for_tools, check_server
from apps.integrations.mcp.credentials import checked_headers, checked_token
from apps.integrations.mcp.listing import dismiss_what_is_mended, note_tools, tools_of
from apps.integrations.models.mcp import McpServer, McpTool
from apps.integrations.models.tools import CallFailed
from apps.integrations.outbound import addresses
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.tools.offering import clear_problems

MOST_SERVERS = 10
LONGEST_NAME = 100


def counted_servers() -> QuerySet[McpServer]:
    """Each with `tools_listed`, `tools_on` and `tools_to_review`."""

    def count(**conditions: bool) -> Coalesce:
        tools = McpTool.objects.filter(server=OuterRef("id"), **conditions).values("server")
        return Coalesce(Subquery(tools.annotate(count=Count("id")).values("count")), 0)

    return McpServer.objects.annotate(
        tools_listed=count(gone=False), tools_on=count(enabled=True), tools_to_review=count(suspended=True)
    )


def add_server(*, bot: Bot, values: Mapping[str, Any]) -> McpServer:
    """Only a server that lists its tools is added. They are all off."""
    require_plus(bot.workspace)
    _require_room(bot)
    now = timezone.now()
    server = McpServer(workspace_id=bot.workspace_id, bot=bot, checked_at=now, next_check_at=now)
    _apply(server, values)
    try:
        listed = ask_for_tools(server)
    except (CallFailed, OutboundError) as failure:
        field = "token" if failure.cause in ("mcp_key", "mcp_no_key", "mcp_oauth") else "url"
        raise Refusal(explain(failure.cause), field=field, code=failure.cause) from None
    with transaction.atomic():
        _require_room(lock_bot(bot))
        server.save()
    note_tools(server, listed, now)
    return server


def edit_server(*, server: McpServer, values: Mapping[str, Any]) -> McpServer:
    """It is saved even if the server then fails, so that a key can always be taken out."""
    require_plus(server.bot.workspace)
    before = (server.url, server.secret_headers)
    _apply(server, values)
    stored = McpServer.objects.filter(id=server.id)
    if (server.url, server.secret_headers) == before:
        stored.update(name=server.name)
        return server
    require_live()
    # They are written together, so that two edits at once cannot pair one's secrets with the other's address.
    stored.update(
        name=server.name, url=server.url, token=server.token, headers=server.headers, checked_at=timezone.now()
    )
    return check_server(server=server)


@transaction.atomic
def delete_server(*, server: McpServer) -> None:
    bot = lock_bot(server.bot)
    for tool in tools_of(server).exclude(name=""):
        clear_problems(tool)
    McpServer.objects.filter(id=server.id).delete()
    if McpServer.objects.filter(bot=bot).exists():
        dismiss_what_is_mended(bot, server.failure)
    else:
        dismiss(bot, Problem.Area.MCP)


def _require_room(bot: Bot) -> None:
    if McpServer.objects.filter(bot=bot).count() >= MOST_SERVERS:
        raise Refusal(_("A bot can have at most %(most)d MCP servers.") % {"most": MOST_SERVERS})


def _apply(server: McpServer, values: Mapping[str, Any]) -> None:
    if (url := values.get("url", server.url)) != server.url:
        addresses.check_url(server.workspace_id, url)
        if server.url and _origin_of(url) != _origin_of(server.url):
            # Or whoever may edit the bot could read the secrets by having them sent to a server of their own.
            server.token, server.headers = "", "{}"
        server.url = url
    server.token = checked_token(values.get("token", server.token))
    server.headers = json.dumps(checked_headers(values.get("headers", json.loads(server.headers)), server.token))
    server.name = shorten(one_line(values.get("name", server.name)) or addresses.parse(url).host, LONGEST_NAME)


def _origin_of(url: str) -> tuple[str, bytes]:
    parsed = addresses.parse(url)
    return parsed.scheme, parsed.netloc
