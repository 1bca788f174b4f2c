"""A made-up bot and chat for the live checks. None of it is ever stored."""

import uuid
from dataclasses import replace

from apps.accounts.models import Workspace
from apps.assistant.context import Context
from apps.assistant.retrieval import Retrieved
from apps.assistant.step import Step
from apps.assistant.tools.base import Turn
from apps.assistant.tools.toolbox import Toolbox
from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Plan, Purpose
from apps.bots.models import Ability, Bot
from apps.chats.models import Chat, Message
from apps.core.jobs.leases import Lease
from apps.llm.calls import Json
from apps.llm.layout import STABLE
from apps.llm.routes import route_for
from apps.memory.batches import Batch
from apps.memory.fields import Choices, planned_layout
from apps.memory.sheet import Fact
from apps.memory.store import Reading, today_in

NAME = "Bartholomew"  # In the memory alone, so a reply can have it from nowhere else.
FOOD = "salmon"
CODE = "4817"  # In the tool's result alone.
SYSTEM_PROMPT = "You help the owner of a dog. Answer in one short sentence."
MEMORY_PROMPT = "Keep a card:\n---\nName: <the dog's name>\nFood: <what it eats>"
WALKS = 360  # Enough to pass 4,096 tokens, the most that a provider asks of a prompt before it caches it.


class Sample:
    def __init__(self) -> None:
        workspace = Workspace(made_by=uuid.uuid4())
        prompts = {"system_prompt": SYSTEM_PROMPT, "memory_prompt": MEMORY_PROMPT}
        bot = Bot(workspace=workspace, tools=Ability.values, **prompts)
        self.chat = Chat(workspace=workspace, bot=bot, channel="telegram", external_id="1")
        self.allowed = replace(entitlements_of(workspace), plan=Plan.PLUS)
        self.caller = Caller(workspace, bot.id, self.chat.id, Purpose.REPLY, self.allowed)
        self.route = route_for(workspace.id, Purpose.REPLY, self.allowed)
        layout, today = planned_layout(bot, MEMORY_PROMPT, Choices()), today_in(self.chat)
        self.memory = Reading(today, layout, {layout.slot("Name", None, today): Fact(NAME, said=today)}, {})
        self.batch = Batch([self._message(1, f"Since this week my dog eats only {FOOD}.")], today, more=False)

    def reply_prompt(self) -> list[Json]:
        context = self._context("What is my dog's name?")
        return context.prompt(context.history)

    def tool_prompt(self) -> tuple[list[Json], list[Json]]:
        """The messages, and the definitions of every tool that a bot can have without further setting up."""
        context = replace(self._context("Use find_notes to look up my note on the gate code."), tools="offered")
        lease = Lease(0, uuid.uuid4(), "", self.chat.id, self.chat.workspace_id, "", 0, 0, 0)
        step = Step(self.chat, context.new, None, lease, self.allowed)
        return context.prompt(context.history), Toolbox(Turn(step, context)).definitions

    def cache_prompt(self, number: int) -> list[Json]:
        """The prompts share a long beginning and differ at the end, as a chat's do."""
        walks = (f"On day {day} the dog was walked for {20 + day % 45} minutes in the park." for day in range(WALKS))
        return [
            {"role": "system", "content": "\n".join([SYSTEM_PROMPT, *walks]), STABLE: True},
            {"role": "user", "content": f"How long was the walk on day {number}?"},
        ]

    def _context(self, question: str) -> Context:
        greeting = self._message(2, "Hello! How can I help?", role=Message.Role.ASSISTANT, answers_seq=1)
        history, new = [self._message(1, "Hello!"), greeting], [self._message(3, question)]
        return Context(self.chat, self.memory, Retrieved(), "", history, new, {})

    def _message(self, seq: int, text: str, role: str = Message.Role.USER, answers_seq: int | None = None) -> Message:
        addressed = role == Message.Role.USER
        return Message(chat=self.chat, seq=seq, role=role, text=text, addressed=addressed, answers_seq=answers_seq)
