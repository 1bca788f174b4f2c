"""What went into a reply, from the ids in its trace."""

from dataclasses import dataclass
from typing import Any

from apps.billing.models import Usage
from apps.bots.models import PromptVersion
from apps.chats.dialog import in_order
from apps.chats.models import Message
from apps.memory.batches import day_of
from apps.memory.fields import layout_of
from apps.memory.history import sheet_at
from apps.memory.models import Summary
from apps.memory.sheet import Layout
from apps.memory.store import Reading


@dataclass(frozen=True)
class Explanation:
    """Whatever was forgotten or erased since is missing here too."""

    trace: dict[str, Any]
    prompts: PromptVersion | None
    memory: Reading | None
    summary: Summary | None
    messages: list[Message]
    usage: Usage | None
    seconds: float | None  # From the question to the stored reply.

    @property
    def model_seconds(self) -> float | None:
        return self.usage.milliseconds / 1000 if self.usage else None


def explain_reply(reply: Message) -> Explanation:
    """For a model's reply. A notice or a member's message has no trace."""
    chat, trace = reply.chat, reply.trace or {}
    prompts = PromptVersion.objects.filter(bot=chat.bot, number=trace.get("prompt_version") or 0).first()
    memory = None
    if (version := trace.get("memory_version")) is not None:
        layout = Layout.of(prompts.memory_prompt, prompts.fields) if prompts else layout_of(chat.bot)
        memory = Reading(day_of(chat, reply), layout, sheet_at(chat, version), {}).with_names()
    messages = in_order(Message.objects.filter(chat=chat, seq__in=trace.get("messages", [])).select_related("person"))
    question = next((message for message in messages if message.seq == reply.answers_seq), None)
    return Explanation(
        trace=trace,
        prompts=prompts,
        memory=memory,
        summary=Summary.objects.filter(chat=chat, id=trace["summary"]).first() if trace.get("summary") else None,
        messages=messages,
        usage=Usage.objects.filter(id=trace.get("usage") or 0).first(),
        seconds=max((reply.sent_at - question.sent_at).total_seconds(), 0) if question else None,
    )
