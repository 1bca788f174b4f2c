"""Switching a server's tool on and off, and saying who may call it and how."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.access import lock_bot
from apps.core.errors import Conflict, Refusal
from apps.integrations.mcp.definitions import fault_in_words
from apps.integrations.mcp.listing import dismiss_what_is_mended
from apps.integrations.models.mcp import McpTool
from apps.integrations.tools.names import MOST_TOOLS, NAME, count_enabled, names_taken
from apps.integrations.tools.offering import clear_problems
from apps.integrations.tools.schemas import check_schema, types_of

_SETTINGS = ("callers", "writes", "confirm", "filled")


def fillable(tool: McpTool) -> list[str]:
    """The arguments that could hold a detail of the user."""
    properties = {} if tool.fault else tool.parameters.get("properties", {})
    types = {name: types_of(tool.parameters, name) for name in properties}
    return [name for name, some in types.items() if not some or some & {"string", "integer", "number"}]


@transaction.atomic
def edit_tool(*, tool: McpTool, values: Mapping[str, Any]) -> McpTool:
    """Switching on approves the definition whose `definition_hash` is given. Switching off works on every plan."""
    tool = _locked(tool)
    changes = {name: values[name] for name in _SETTINGS if name in values and values[name] != getattr(tool, name)}
    enabled = values.get("enabled", tool.enabled)
    if changes or enabled:
        require_plus(tool.bot.workspace)
        if values.get("definition_hash") not in (None, tool.definition_hash):
            raise Conflict(_("The server has changed this tool since you looked at it. Read it again first."))
    if "writes" in changes and "confirm" not in values and (changes["writes"] or not tool.approved_hash):
        changes["confirm"] = changes["writes"]
    vars(tool).update(changes)
    if enabled:
        _approve(tool, values.get("definition_hash"))
    if enabled or "filled" in changes:
        _check_filled(tool)
    if "enabled" in values:
        tool.enabled, tool.suspended = enabled, False
    tool.save()
    clear_problems(tool)
    dismiss_what_is_mended(tool.bot)
    return tool


@transaction.atomic
def delete_tool(*, tool: McpTool) -> None:
    tool = _locked(tool)
    if not tool.gone:
        raise Refusal(_("The server still lists this tool. Switch it off instead."))
    clear_problems(tool)
    tool.delete()
    dismiss_what_is_mended(tool.bot)


def _locked(tool: McpTool) -> McpTool:
    """The tool as it is stored now. Whoever changes a bot's tools locks the bot."""
    lock_bot(tool.bot)
    if (stored := McpTool.objects.filter(id=tool.id).select_related("bot", "server").first()) is None:
        raise Refusal(_("The server no longer lists this tool."))
    return stored


def _approve(tool: McpTool, seen_hash: str | None) -> None:
    if tool.gone or tool.fault:
        raise Refusal(_("The server no longer lists this tool.") if tool.gone else fault_in_words(tool))
    if tool.enabled:
        return
    if seen_hash is None:
        raise Refusal("Give the definition_hash of the definition that you approve.", field="definition_hash")
    if count_enabled(tool.bot) >= MOST_TOOLS:
        raise Refusal(_("At most %d of a bot's actions and MCP tools can be on.") % MOST_TOOLS)
    tool.approved, tool.approved_hash = tool.definition, tool.definition_hash
    tool.name = tool.name or _free_name(tool)


def _check_filled(tool: McpTool) -> None:
    if unknown := sorted(tool.filled.keys() - fillable(tool)):
        raise Refusal(_("The tool has no such argument to fill in: %s.") % ", ".join(unknown), field="filled")
    if tool.filled:
        check_schema(tool.parameters, tool.filled)


def _free_name(tool: McpTool) -> str:
    """The server's own name if it will do, since descriptions mention other tools by theirs."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", tool.remote_name)[:64]
    plain = plain if NAME.fullmatch(plain) and plain.strip("_") else f"tool_{plain}"[:64].rstrip("_")
    taken = names_taken(tool.bot)
    numbered = (f"{plain[:58]}_{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([plain], numbered) if name not in taken)
