"""Calling a tool for the model."""

from django.utils import timezone

from apps.integrations.mcp import connection
from apps.integrations.mcp.listing import note_tools
from apps.integrations.mcp.results import in_words
from apps.integrations.models.mcp import McpServer, McpTool
from apps.integrations.models.tools import CallFailed
from apps.integrations.tools.secrets import keys_in, without_secrets
from apps.llm.calls import Json


def call_tool(tool: McpTool, arguments: Json, key: str) -> str:
    server, started = McpServer.objects.filter(id=tool.server_id).select_related("bot").first(), timezone.now()
    if server is None:
        raise CallFailed("", said="This tool has been removed.")
    secrets = [*server.secret_headers.values(), *keys_in(server.url)]
    try:
        result = connection.call_tool(server, tool.remote_name, tool.approved_hash, arguments, key)
    except connection.Changed as change:
        note_tools(server, change.listed, started)  # It tells the owner.
        raise CallFailed("", said="This tool has changed, and is off until the bot's owner approves it.") from None
    except CallFailed as failure:
        failure.said = without_secrets(failure.said, secrets)
        raise
    text = without_secrets(in_words(result), secrets)
    if result["isError"]:
        # It is mostly an answer, such as "No table is free". The SDK says only this of a tool that has crashed.
        has_crashed = text in ("", f"Error executing tool {tool.remote_name}")
        raise CallFailed("mcp_tool_failed" if has_crashed else "", said=text, may_be_done=has_crashed)
    return text or "Done. The tool gave no text."
