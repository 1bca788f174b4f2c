"""A reply's extras: the answer buttons, files and calls for a person that the model adds to its text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from apps.assistant import notices
from apps.assistant.reply_tags import Tags, written
from apps.attention.handoff import call_a_person, note_unanswered
from apps.bots.endings import Success
from apps.bots.models import Problem
from apps.bots.problems import report, succeeded
from apps.chats.buttons import answer_buttons, answers_under
from apps.chats.intake import TURN
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_outgoing, store_reply
from apps.core.jobs.enqueue import enqueue
from apps.core.text import shorten
from apps.knowledge.sending import Sendable, attach, files_of
from apps.llm.answers import Watcher


@dataclass(frozen=True)
class Extras:
    """What the model may add in this turn."""

    chat: Chat
    files: Sendable | None

    @property
    def _tags(self) -> Tags:
        bot = self.chat.bot
        return Tags(buttons=bot.answer_buttons, files=self.files is not None, handoff=bot.handoff)

    def hidden_from(self, watcher: Watcher | None) -> Watcher | None:
        if watcher is None or not (self._tags.buttons or self._tags.files or self._tags.handoff):
            return watcher
        return lambda so_far: watcher(lambda: self._tags.hide(so_far()))

    def tags_of(self, history: Sequence[Message]) -> Mapping[int, str]:
        """By seq. A model that saw its earlier replies without their tags would stop writing them."""
        sent = files_of(history) if self.files else {}
        return {
            message.seq: written(
                answers_under(message) if self._tags.buttons and not message.is_trigger else [],
                [one.name for one in sent.get(message.id, ()) if not one.failed],
            )
            for message in history
        }

    def store_reply(self, chat: LockedChat, text: str, *, answers: Message, trace: dict[str, Any]) -> Message:
        tagged, language = self._tags.read(text), chat.bot.language
        found = {name: self.files.named(name) for name in tagged.files} if self.files else {}
        documents = list(dict.fromkeys(found.values()))
        if unknown := [name for name, document in found.items() if document is None]:
            names = shorten(", ".join(unknown), 200)
            report(chat.bot, Problem.Area.REPLY, "file_unknown", names, chat_id=chat.id, about=unknown[0].casefold())
        elif found:
            succeeded(chat.bot, Success.FILE_FOUND, about=map(str.casefold, found))
        told = call_a_person(chat, answers, tagged.call) if tagged.call is not None and not answers.is_trigger else ""
        if tagged.unanswered and not (told or answers.is_trigger):
            note_unanswered(chat, answers)
        if told and not (tagged.text or tagged.answers or documents):
            return store_reply(chat, told, answers=answers, kind=Message.Kind.NOTICE)
        if tagged.unanswered and not (tagged.text or tagged.answers or documents):
            tagged = replace(tagged, text=notices.DO_NOT_KNOW(language))
        text = tagged.text or (notices.CHOOSE(language) if tagged.answers else "📎" if documents else "…")
        buttons = [*answer_buttons(tagged.answers), *((answers.is_trigger and answers.buttons) or ())]
        trace = trace | {"files": len(documents)} if documents else trace
        trace = trace | {"handoff": True} if told else trace
        reply = store_reply(chat, text, answers=answers, kind=Message.Kind.DIALOG, trace=trace, buttons=buttons or None)
        attach(reply, documents)
        if told:  # A notice, so that the model never sees the promise and learns to make it without the call.
            store_outgoing(chat, told, kind=Message.Kind.NOTICE, answers_seq=answers.seq, thread=answers.thread)
            enqueue(TURN, chat.id, chat.workspace_id)
        return reply
