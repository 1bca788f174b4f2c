"""Following a message's turn, for the text of its answer or the reason why there is none."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager

from django import db

from apps.api.extras import buttons_with
from apps.assistant import notices
from apps.assistant.call_options import draft_for
from apps.assistant.explanation import usage_behind
from apps.assistant.limits import RATE, limit_hit_by
from apps.assistant.sessions import interim_notices, replies_to, whole_answer
from apps.billing.models import Usage
from apps.bots.models import Bot
from apps.chats.drafts import DRAFT_EVERY_SECONDS
from apps.chats.models import Chat, Message
from apps.core.database import outage_behind, release_connection
from apps.knowledge.sending import files_of

# A draft's end may yet prove to be the start of a tag, which the stored reply will not have.
_UNSETTLED = re.compile(r"[\s*`•-]*\w{0,12}[\s*`•-]*\Z")
_LONGEST_UNSETTLED = 40


class NoAnswer(Exception):
    """The message is stored and has no answer. Unless it is `pending`, sending it again would store it twice."""

    def __init__(self, status: int, code: str, detail: str, *, pending: bool = False, wait: int = 0) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail, self.pending, self.wait = status, code, detail, pending, wait


class Answer:
    def __init__(self, bot: Bot, message: Message) -> None:
        self._bot, self.message = bot, message
        self.text = ""  # What has been handed out so far.
        self.usage: Usage | None = None
        self._opening: list[str] | None = None

    def pieces(self, seconds: float, *, as_written: bool) -> Generator[str]:
        """Adds up to the whole answer, or raises NoAnswer. It yields "" while it waits, and holds no connection."""
        release_connection()
        started = next_look = time.monotonic()
        while True:
            piece, whole, now = "", None, time.monotonic()
            with _through_an_outage():
                if as_written and (piece := self._new_in(draft_for(self.message))):
                    next_look = now + 2 * DRAFT_EVERY_SECONDS
                elif now >= next_look:
                    # A late reply is looked for less often, since many callers may be waiting for a hung model.
                    next_look = now + (0.2 if now - started < 10 else 1)
                    whole = self._whole()
            release_connection()
            if whole is not None:
                yield self._rest_of(whole)
                return
            yield piece
            if now - started >= seconds:
                detail = "The bot has not answered yet. The message is stored: repeat the request to get its answer."
                raise NoAnswer(504, "timeout", detail, pending=True)
            time.sleep(DRAFT_EVERY_SECONDS / 2)

    def _new_in(self, draft: str) -> str:
        if not (settled := draft[:-_LONGEST_UNSETTLED] + _UNSETTLED.sub("", draft[-_LONGEST_UNSETTLED:])):
            return ""
        if self._opening is None:
            self._opening = interim_notices(self.message)
        so_far = "\n\n".join([*self._opening, settled])
        return self._rest_of(so_far) if so_far.startswith(self.text) else ""

    def _rest_of(self, text: str) -> str:
        if not text.startswith(self.text):
            detail = "The model began again, so what was streamed is not the answer. Repeat the request to get it."
            raise NoAnswer(502, "answer_changed", detail, pending=True)
        rest, self.text = text.removeprefix(self.text), text
        return rest

    def _whole(self) -> str | None:
        """None while the turn is under way."""
        message, language = self.message, self._bot.language
        # Read before the reply, so that a reply stored in between is not missed.
        paused = Chat.objects.filter(id=message.chat_id, answered_seq__lt=message.seq).values_list("paused").first()
        reply = replies_to(message).first()
        if reply is None and paused == (True,) and message.kind == Message.Kind.DIALOG:
            raise NoAnswer(409, "chat_paused", "A person has taken over this chat. The message is stored for them.")
        if reply is None and paused is not None:
            return None
        if limit := limit_hit_by(message, reply):
            detail = f"A limit kept the bot from answering. Its notice is: {notices.FOR_LIMIT[limit](language)}"
            raise NoAnswer(429, limit, detail, wait=60 if limit == RATE else 3600)
        if reply is None:
            raise NoAnswer(409, "no_answer", "The message was erased or passed over before it was answered.")
        if reply.kind == Message.Kind.NOTICE and reply.text == notices.FOR_CAUSE["model_overflow"](language):
            raise NoAnswer(400, "context_length_exceeded", "The message is too long for the bot's model.")
        if reply.kind == Message.Kind.NOTICE and reply.text == notices.CANNOT_ANSWER(language):
            detail = "The bot's model gave no answer. The message is stored, and the bot's Health page has the cause."
            raise NoAnswer(502, "model_failed", detail)
        self.usage = usage_behind(reply)
        return "\n\n".join(filter(None, [whole_answer(message, reply), *_extras_in_words(reply, language)]))


def _extras_in_words(reply: Message, language: str) -> list[str]:
    """OpenAI's clients show only text."""
    unsent = [notices.file_not_sent(file.name, language) for file in files_of([reply]).get(reply.id, [])]
    choices = (" ".join(dict.fromkeys([one["label"], one["text"]])) for one in buttons_with(reply))
    return [*unsent, "\n".join(f"- {choice}" for choice in choices)]


@contextmanager
def _through_an_outage() -> Iterator[None]:
    """The message is stored, so its caller goes on waiting while Postgres is away."""
    try:
        yield
    except db.Error as error:
        if not outage_behind(error):
            raise
