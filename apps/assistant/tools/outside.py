"""A call of a tool that reaches the owner's server."""

import uuid
from typing import Any, cast

from apps.assistant.models import ToolCall
from apps.assistant.outside_tools import UNCERTAIN, UNCONFIRMED, OutsideTool, Result
from apps.assistant.tools.base import Tool, Turn
from apps.llm.calls import Json

CUT_OFF = Result(
    "Error: the call was cut off, and may or may not have been carried out. Do not repeat it. Tell the user so.",
    {UNCERTAIN: True},
    failed=True,
)
STILL_OPEN = Result(
    "Error: You have asked for exactly this already, and it is not known to be done. Answer from that call's result.",
    failed=True,
)


class OutsideCall(Tool):
    name, seconds, most_in_a_turn = "outside", 40, 10

    target: Any
    arguments: Any  # Not a dict, whose keys pydantic would strip.
    call_id: int

    @classmethod
    def of(cls, tool: OutsideTool, given: Json, call: ToolCall, turn: Turn) -> "OutsideCall":
        return cls(target=tool, arguments=tool.checked(given, turn.source), call_id=call.id)

    @property
    def tool(self) -> OutsideTool:
        return cast("OutsideTool", self.target)

    def run(self, turn: Turn) -> Result:
        return self.tool.call(self.arguments, turn.source, str(uuid.uuid5(turn.source.id, str(self.call_id))))


def may_take_effect(call: ToolCall) -> bool:
    return bool(call.result) and (not call.failed or UNCERTAIN in call.trace or UNCONFIRMED in call.trace)
