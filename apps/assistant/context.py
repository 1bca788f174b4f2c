"""What the model sees when it writes a reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.utils import timezone

from apps.assistant.retrieval import Retrieved, retrieve
from apps.billing.entitlements import Entitlements
from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.prompts import render_prompt
from apps.llm.client import with_images
from apps.memory.store import Reading, progress_of, read_memory
from apps.memory.summaries import summary_of

MOST_MESSAGES = 200
MOST_HISTORY_TOKENS = 48_000
_LEFT_OUT = {"memory_version": None, "summary": None}


@dataclass(frozen=True)
class Context:
    chat: Chat
    memory: Reading | None
    retrieved: Retrieved
    recap: str
    history: list[Message]  # Everything since the summary, except the messages being answered.
    new: list[Message]
    trace: dict[str, Any]
    images: Sequence[str] = ()  # Of the new messages, as data URLs.

    def prompt(self, history: Sequence[Message]) -> list[dict[str, Any]]:
        entries = [("system", self._system_message()), *([("assistant", self.recap)] if self.recap else [])]
        entries += [(message.role, self._content(message)) for message in dialog.in_order([*history, *self.new])]
        merged: list[dict[str, Any]] = []
        for role, content in entries:
            if merged and merged[-1]["role"] == role:  # Some chat templates refuse two messages in a row from one side.
                merged[-1]["content"] += f"\n\n{content}"
            else:
                merged.append({"role": str(role), "content": content})
        merged[-1]["content"] = with_images(merged[-1]["content"], self.images)
        return merged

    def alone(self) -> "Context":
        """The new messages with only what the owner wrote."""
        rules = Retrieved(rules=[rule for rule in self.retrieved.rules if not rule.chat_id])
        return replace(self, memory=None, retrieved=rules, recap="", history=[], trace=self.trace | _LEFT_OUT)

    def lighter(self) -> "Context":
        """For a window that overflows even with no history."""
        return replace(self, retrieved=replace(self.retrieved, passages=[], recalled=[]))

    def _system_message(self) -> str:
        chat, messages = self.chat, [*self.history, *self.new]
        return render_prompt(
            f"reply.{chat.bot.language}",
            system_prompt=chat.bot.system_prompt,
            memory=self.memory and self.memory.text,
            earlier=self.memory and self.memory.earlier_text,
            group=chat.is_group,
            operator=any(message.operator for message in messages),
            attachments=any(message.attachment for message in messages),
            now=f"{timezone.localtime(timezone=chat.zone):%A, %Y-%m-%d %H:%M} ({chat.zone})",
            **self.retrieved.for_prompt(chat),
        )

    def _content(self, message: Message) -> str:
        text = dialog.words_of(message)
        if message.role == Message.Role.USER and self.chat.is_group:
            text = f"{dialog.speaker_of(self.chat, message)}: {text}"
        return "".join(f"> {line}\n" for line in message.quote.splitlines()) + text


def gather(chat: Chat, new: list[Message], allowed: Entitlements, images: Sequence[str]) -> Context:
    bot, summary, with_memory = chat.bot, summary_of(chat), allowed.memory
    start = summary.through_seq if summary else chat.dialog_seq
    recent = dialog.dialog_of(chat).filter(dialog.positioned_after(start), dialog.positioned_before(new[-1].seq))
    if chat.is_group:  # Or a capped member's questions would be answered whenever somebody else wrote.
        recent = recent.filter(over_cap=Message.Cap.WITHIN)
    latest = list(recent.order_by("-seq")[:MOST_MESSAGES])
    history = dialog.in_order(message for message in latest if message not in new)
    shown = latest_turns(history, MOST_HISTORY_TOKENS)
    older = bool(start) or len(latest) == MOST_MESSAGES or len(shown) < len(history)
    retrieved = retrieve(chat, new, shown, allowed, older=older) if with_memory else Retrieved()

    # Read before the entries, so that an update in between makes the trace name too old a version, never too new.
    version = progress_of(chat).version if with_memory else None
    memory = read_memory(chat, sources=False) if with_memory else None
    summary_text = summary.text(bot.language) if summary else ""
    recap = render_prompt(f"recap.{bot.language}", summary=summary_text) if summary_text else ""
    trace = {"prompt_version": bot.prompt_version, "memory_version": version, "summary": summary and str(summary.id)}
    return Context(chat, memory, retrieved, recap, history, new, trace, images)


def latest_turns(history: Sequence[Message], tokens: int) -> list[Message]:
    """The end of the history that fits, cut only between turns, so that no reply loses its question."""
    start, used = len(history), 0
    for index in reversed(range(len(history))):
        used += dialog.tokens_in([history[index]])
        if used > tokens:
            break
        after_a_turn = index == 0 or not history[index - 1].addressed
        if after_a_turn and (index == 0 or history[index].role == Message.Role.USER):
            start = index
    return list(history[start:])
