"""Asking a server for its tools: when its owner wants it, and every hour while any of them is on."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django_scopes import scope

from apps.billing.entitlements import entitlements_of, require_plus
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease
from apps.core.standby import only_when_live, require_live
from apps.integrations.mcp import CHECK_MCP_SERVER
from apps.integrations.mcp.definitions import Definition
from apps.integrations.mcp.listing import CHECK_EVERY, note_failure, note_tools
from apps.integrations.models.mcp import McpServer, McpTool
from apps.integrations.models.tools import CallFailed
from apps.integrations.outbound.errors import OutboundError

AT_ONCE = 500


def ask_for_tools(server: McpServer) -> list[Definition]:
    """Raises CallFailed or OutboundError."""
    from apps.integrations.mcp import connection  # It loads the SDK, which most processes never need.

    return connection.list_tools(server)


def check_server(*, server: McpServer) -> McpServer:
    """Stores the server's tools, or else the cause in its `failure`."""
    require_plus(server.bot.workspace)
    started = timezone.now()
    try:
        note_tools(server, ask_for_tools(server), started)
    except CallFailed as failure:
        note_failure(server, failure.cause, failure.detail, started)
    except OutboundError as error:
        if error.cause == "outbound_busy":  # It says nothing about this server.
            raise Refusal(error.explanation, code=error.cause) from None
        note_failure(server, error.cause, "", started)
    return server


@only_when_live
def start_checks() -> None:
    in_use = Exists(McpTool.objects.filter(server=OuterRef("id"), enabled=True))
    due = McpServer.objects.filter(in_use, next_check_at__lte=timezone.now(), bot__deleted=False)
    for server_id, workspace_id in due.order_by("next_check_at").values_list("id", "workspace")[:AT_ONCE]:
        with isolated(server_id), scope(workspace=workspace_id), transaction.atomic():
            McpServer.objects.filter(id=server_id).update(next_check_at=timezone.now() + CHECK_EVERY)
            enqueue_unless_backing_off(CHECK_MCP_SERVER, server_id, workspace_id)


def run_check(lease: Lease) -> bool:
    require_live()
    server = McpServer.objects.filter(id=lease.subject, bot__deleted=False).select_related("bot__workspace").first()
    if server and not entitlements_of(server.bot.workspace).suspended:
        # The workspace is on Free or has too many calls waiting, or the bot is gone. The next hour tries again.
        with suppress(Refusal):
            check_server(server=server)
    return False
