from django.utils import timezone

from apps.integrations.mcp.definitions import Definition
from apps.integrations.mcp.listing import note_tools, tools_of
from apps.integrations.models.mcp import McpServer


def stored_server(bot, text):
    """The ids of a server that nothing listens for, and of a tool that has changed since it was approved."""
    with bot.owner.scope():
        server = McpServer.objects.create(
            workspace=bot.owner.member.workspace,
            bot_id=bot.id,
            name=text,
            url="http://127.0.0.1:1/mcp",
            checked_at=timezone.now(),
            next_check_at=timezone.now(),
        )
        parameters = {"type": "object", "properties": {text: {"description": text}}}
        note_tools(server, [Definition(text, text, parameters, {})], timezone.now())
        tool = tools_of(server).get()
        bot.owner.call("PATCH", f"mcp-tools/{tool.id}/", {"enabled": True, "definition_hash": tool.definition_hash})
        bot.owner.call("PATCH", f"mcp-tools/{tool.id}/", {"enabled": False})
        note_tools(server, [Definition(text, f"{text} {text}", parameters, {"title": text})], timezone.now())
    return {"mcpserver": server.id, "mcptool": tool.id}
