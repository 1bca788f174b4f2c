"""The state of one run of a turn: its chat and the messages that it is answering."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apps.assistant.limits import clear_limit
from apps.assistant.outside_tools import OutsideTool, outside_tools_of
from apps.billing.entitlements import Entitlements
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.endings import Success
from apps.bots.models import Ability, Problem
from apps.bots.problems import report, succeeded
from apps.chats.channels import Channel
from apps.chats.locking import LockedChat
from apps.chats.media import media_of
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_outgoing, store_reply
from apps.core.jobs.leases import Lease

_FOR_LATER = (Ability.REMINDERS, Ability.NOTES, Ability.FAILURE_LOG, Ability.CARDS, Ability.HISTORY)


@dataclass
class Step:
    chat: Chat
    new: list[Message]
    channel: Channel | None
    lease: Lease
    allowed: Entitlements

    @property
    def language(self) -> str:
        return self.chat.bot.language

    @property
    def abilities(self) -> list[str]:
        useless = _FOR_LATER if self.chat.channel_type.is_temporary else ()
        return [one for one in self.chat.bot.tools if one not in useless] if self.allowed.tools else []

    @property
    def outside_tools(self) -> list[OutsideTool]:
        return self._outside_tools if self.allowed.tools else []

    @property
    def has_tools(self) -> bool:
        """Whether the owner has given the bot any, whatever the plan allows."""
        return bool(self.chat.bot.tools or self._outside_tools)

    @cached_property
    def _outside_tools(self) -> list[OutsideTool]:
        return outside_tools_of(self.chat) if self.allowed.may_have_outside_tools else []

    def caller(self, purpose: Purpose) -> Caller:
        return Caller(self.chat.workspace, self.chat.bot_id, self.chat.id, purpose, self.allowed)

    def report(self, area: Problem.Area, cause: str, detail: str = "", *, about: object = None) -> None:
        report(self.chat.bot, area, cause, detail, chat_id=self.chat.id, about=about)

    def succeeded(self, what: Problem.Area | Success, *about: object) -> None:
        succeeded(self.chat.bot, what, chat_id=self.chat.id, about=about)

    def tell(
        self, chat: LockedChat, text: str, *, about: Message, kind: Message.Kind = Message.Kind.NOTICE, **values: Any
    ) -> Message:
        """Store a notice about a message. The notice counts as the reply unless the model still has to answer."""
        if any(needs_the_model(message) for message in self.new if message.seq <= about.seq):
            return store_outgoing(
                chat, text, kind=Message.Kind.ASIDE, answers_seq=about.seq, thread=about.thread, **values
            )
        clear_limit(chat)
        return store_reply(chat, text, answers=about, kind=kind, **values)


def needs_the_model(message: Message) -> bool:
    media = media_of(message)
    unread_or_visible = media and media.state != "failed" and media.kind != "document"
    return message.is_trigger or (message.kind == Message.Kind.DIALOG and bool(message.text or unread_or_visible))
