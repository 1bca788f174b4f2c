"""What a server says about a tool, and whether that can be offered to a model."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apps.bots.causes import explain
from apps.core.errors import Refusal
from apps.core.text import clean_json, clean_text, shorten
from apps.integrations.models.mcp import McpTool
from apps.integrations.tools.schemas import LARGEST_SCHEMA, check_schema
from apps.llm.calls import Json

LONGEST_NAME = 200
LONGEST_DESCRIPTION = 10_000
LARGEST_ANNOTATIONS = 2000


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    parameters: Json
    annotations: Json

    @property
    def remote_name(self) -> str:
        return shorten(clean_text(self.name), LONGEST_NAME)

    @cached_property
    def hash(self) -> str:
        whole = [self.name, self.description, self.parameters, self.annotations]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()


def as_stored(definition: Definition) -> dict[str, Any]:
    """The fields of its McpTool. Of a definition that is too large or cannot be stored, only the beginning is kept."""
    description = clean_text(definition.description)
    cut = {"description": shorten(description, 300), "parameters": {}, "annotations": {}}
    try:
        parameters, annotations = clean_json([definition.parameters, definition.annotations])
        sizes = [len(json.dumps(one, ensure_ascii=False, allow_nan=False)) for one in (parameters, annotations)]
    except (RecursionError, ValueError):
        return cut | {"fault": "mcp_tool_unreadable"}
    if not definition.name or definition.name != definition.remote_name:
        return cut | {"fault": "mcp_tool_unreadable"}
    if len(description) > LONGEST_DESCRIPTION or sizes[0] > LARGEST_SCHEMA or sizes[1] > LARGEST_ANNOTATIONS:
        return cut | {"fault": "mcp_tool_too_large"}
    fault = "mcp_tool_schema" if _schemas_fault(parameters) else ""
    return {"description": description, "parameters": parameters, "annotations": annotations, "fault": fault}


def fault_in_words(tool: McpTool) -> str:
    """The schema is checked again, so that the reason is in the reader's language."""
    reason = _schemas_fault(tool.parameters) if tool.fault == "mcp_tool_schema" else ""
    return f"{explain(tool.fault)} {reason}".strip()


def _schemas_fault(parameters: Json) -> str:
    try:
        check_schema(parameters)
    except Refusal as refusal:
        return refusal.detail
    return ""
