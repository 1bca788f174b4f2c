"""A bot's MCP servers, and approving their tools."""

import json
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.access import has_admin
from apps.bots.models import Bot
from apps.core.errors import Conflict, Refusal
from apps.dashboard.access import MemberRequest, action, form_page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page, page_of
from apps.dashboard.mcp_forms import ServerForm, ToolForm
from apps.integrations.mcp.approval import delete_tool, edit_tool, fillable
from apps.integrations.mcp.checks import check_server
from apps.integrations.mcp.definitions import fault_in_words
from apps.integrations.mcp.listing import tools_of
from apps.integrations.mcp.servers import add_server, counted_servers, delete_server, edit_server
from apps.integrations.models.mcp import McpServer, McpTool

TOOLS_ON_A_PAGE = 50


@form_page()
def servers(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = ServerForm(posted(request))
    if form.is_valid():
        try:
            server = add_server(bot=bot, values=form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The server is added. Now choose the tools that the bot may use."))
            return redirect(server)
    listed = counted_servers().filter(bot=bot).order_by("created_at")
    return bot_page(request, "connections/mcp/servers", bot, "mcp-servers", form=form, servers=listed)


@form_page()
def server_page(request: MemberRequest, mcpserver: McpServer) -> HttpResponse:
    form = ServerForm(posted(request), initial={"name": mcpserver.name, "url": mcpserver.url})
    if form.is_valid():
        try:
            edited = edit_server(server=mcpserver, values=form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
            mcpserver = McpServer.objects.filter(id=mcpserver.id).first() or mcpserver
        else:
            messages.success(request, _("Saved."))
            return redirect(edited)
    tools = page_of(request, tools_of(mcpserver).order_by("-suspended", "-enabled", "remote_name"), TOOLS_ON_A_PAGE)
    reasons = {tool.id: fault_in_words(tool) for tool in tools}
    shown: dict[str, Any] = {"form": form, "server": mcpserver, "page": tools, "reasons": reasons}
    return bot_page(request, "connections/mcp/server", mcpserver.bot, "mcp-servers", **shown)


@action()
def check(request: MemberRequest, mcpserver: McpServer) -> HttpResponse:
    if not check_server(server=mcpserver).failure:
        messages.success(request, _("The list of tools is up to date."))
    return redirect(mcpserver)


@action()
def delete(request: MemberRequest, mcpserver: McpServer) -> HttpResponse:
    delete_server(server=mcpserver)
    messages.success(request, _("The server is deleted."))
    return redirect("mcp-servers", mcpserver.bot_id)


@form_page()
def tool_page(request: MemberRequest, mcptool: McpTool) -> HttpResponse:
    form = ToolForm(posted(request), mcptool)
    if form.is_valid():
        try:
            saved = edit_tool(tool=mcptool, values=form.cleaned_data)
        except Conflict as conflict:  # A new form shows the new definition, with its hash.
            messages.error(request, conflict.detail)
            return redirect(mcptool)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("The bot can now use this tool.") if saved.enabled else _("The tool is off."))
            return redirect(mcptool.server)
    shown: dict[str, Any] = {
        "tool": mcptool,
        "form": form,
        "reason": fault_in_words(mcptool),
        "now": _as_texts(mcptool.definition),
        "before": _as_texts(mcptool.approved) if mcptool.has_changed else None,
        "no_longer_filled": sorted(mcptool.filled.keys() - fillable(mcptool)),
        "has_admin": has_admin(mcptool.bot),
    }
    return bot_page(request, "connections/mcp/tool", mcptool.bot, "mcp-servers", **shown)


@action()
def switch_off(request: MemberRequest, mcptool: McpTool) -> HttpResponse:
    edit_tool(tool=mcptool, values={"enabled": False})
    messages.success(request, _("The tool is off."))
    return redirect(mcptool.server)


@action()
def remove_tool(request: MemberRequest, mcptool: McpTool) -> HttpResponse:
    delete_tool(tool=mcptool)
    return redirect(mcptool.server)


def _as_texts(definition: Any) -> dict[str, str]:
    details = {"parameters": definition["parameters"], "annotations": definition["annotations"]}
    return {"description": definition["description"], "details": json.dumps(details, ensure_ascii=False, indent=1)}
