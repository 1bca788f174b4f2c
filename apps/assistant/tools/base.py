"""The base class of tools, and the turn that a tool runs in."""

import copy
import inspect
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints
from pydantic.json_schema import GenerateJsonSchema

from apps.assistant.context import Context
from apps.assistant.outside_tools import Result as Result
from apps.assistant.permissions import can_manage_chat
from apps.assistant.step import Step
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.text import one_line
from apps.llm.calls import Json

Code = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[0-9a-fA-F]{6,8}$")]
Day = Annotated[date, BeforeValidator(lambda given: str(given)[:10])]  # Models often append a time.


@dataclass
class Turn:
    """What a tool works on. The workspace, bot and chat come from here, never from the model's arguments."""

    step: Step
    context: Context
    lock: LockedChat | None = None  # Set while a tool that writes is running.

    @property
    def chat(self) -> Chat:
        return self.step.chat

    @property
    def locked_chat(self) -> LockedChat:
        assert self.lock, "Only a tool that sets `writes` may change the chat."
        return self.lock

    @property
    def source(self) -> Message:
        return self.step.new[-1]

    @cached_property
    def in_charge(self) -> bool:
        """Whether the sender may change what others in the chat have set."""
        return can_manage_chat(self.chat, self.source.person if self.chat.is_group else None, self.step.channel)

    def may_remove(self, source: Message | None) -> bool:
        return self.in_charge or bool(source and source.person_id == self.source.person_id)


class _LeanSchema(GenerateJsonSchema):
    """Omits titles and nullable unions, which cost tokens in every call. Some providers also refuse the unions."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> Json:
        return {"type": "string"}  # llama.cpp turns lengths into a grammar, and gives up on long ones.

    def nullable_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])


class Tool(BaseModel):
    """Its docstring is what the model is told, and its fields are its arguments. Raise Refusal to say no."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_min_length=1, coerce_numbers_to_str=True)

    name: ClassVar[str]
    writes: ClassVar[bool] = False  # A tool that writes gets `turn.locked_chat`, and must make no network call.
    # Resolves `turn.in_charge` before the chat is locked, since that may call Telegram.
    asks_who_is_in_charge: ClassVar[bool] = False
    # The tool that undoes this one. After it, an identical call is not refused as a repeat.
    undone_by: ClassVar[str] = ""
    for_schedules: ClassVar[bool] = True
    seconds: ClassVar[float] = 10
    most_in_a_turn: ClassVar[int] = 30

    def run(self, turn: Turn) -> Result | str:
        raise NotImplementedError

    @classmethod
    def definition(cls, turn: Turn) -> Json | None:
        """The definition that the model is given, or None if the tool is unavailable in this turn."""
        return copy.deepcopy(_definition_of(cls))


@cache
def _definition_of(tool: type[Tool]) -> Json:
    schema = tool.model_json_schema(schema_generator=_LeanSchema)
    parameters = {name: value for name, value in schema.items() if name not in ("title", "description")}
    return {"name": tool.name, "description": one_line(inspect.getdoc(tool) or ""), "parameters": parameters}
