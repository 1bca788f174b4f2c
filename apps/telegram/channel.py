"""Sending to one Telegram chat."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from apps.bots.problems import recent_problems
from apps.chats.channels import Undeliverable
from apps.chats.models import Chat, Message, Person
from apps.core import standby
from apps.core.database import release_connection
from apps.knowledge.models import SentFile
from apps.knowledge.sending import files_of
from apps.llm.answers import Watcher
from apps.telegram import rate_limits, rendering
from apps.telegram.addresses import destination_of
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.models import Connection
from apps.telegram.presses import Keyboard, keyboard_of
from apps.telegram.progress import Progress
from apps.telegram.refusals import Refused
from apps.telegram.sending_files import FileSender

LONGEST_SLEEP = 3.5
_NO_TOPIC = ("telegram_topic_gone", "telegram_topic_closed")


@dataclass(frozen=True)
class Outgoing:
    part: rendering.Part
    answering: bool
    reply_to: str = ""
    keyboard: Keyboard | None = None


@dataclass(frozen=True)
class OutgoingFile:
    file: SentFile
    reply: Message
    answering: bool


class TelegramChannel:
    def __init__(self, chat: Chat, thread: str = "") -> None:
        self._chat = chat
        token = Connection.objects.filter(bot=chat.bot_id).values_list("token", flat=True).first()
        self._client = None if token is None else Client(token)
        self._where = destination_of(chat, thread)

    def is_open(self) -> bool:
        return self._client is not None and not recent_problems(self._chat.bot).filter(cause="telegram_token").exists()

    def split(self, message: Message) -> list[Outgoing | OutgoingFile]:
        # Notices, fixed texts and members' messages carry people's own text, which must not be read as Markdown.
        written = message.kind == Message.Kind.DIALOG and not (message.operator or message.is_fixed_text)
        split = rendering.render if written else rendering.split
        reply_to = ""
        if self._chat.is_group:
            question = Message.objects.filter(chat=self._chat, seq=message.answers_seq or 0)
            reply_to = question.values_list("external_id", flat=True).first() or ""
        answering = _answers_what_came_here(message)
        parts = [Outgoing(part, answering, "" if index else reply_to) for index, part in enumerate(split(message.text))]
        files = [OutgoingFile(file, message, answering) for file in files_of([message]).get(message.id, ())]
        return [*parts[:-1], *(replace(last, keyboard=keyboard_of(message)) for last in parts[-1:]), *files]

    def wait_to_send(self, *, scheduled: bool) -> None:
        bot, chat = self._chat.bot_id, self._chat.external_id
        limits = {f"{bot}": rate_limits.PER_BOT, f"{bot} chat {chat}": rate_limits.PER_CHAT}
        if self._chat.is_group:
            limits[f"{bot} group {chat}"] = rate_limits.PER_GROUP
        if scheduled:
            limits[f"{bot} scheduled"] = rate_limits.SCHEDULED_PER_BOT
        release_connection()
        rate_limits.pacer.wait(limits, at_most=LONGEST_SLEEP)

    def send(self, part: Outgoing | OutgoingFile) -> str:
        if self._client is None:
            raise Undeliverable("telegram_missing")
        if isinstance(part, OutgoingFile):
            sender = FileSender(self._client, self._chat, self._where | {"answering": part.answering})
            return sender.send(part.file, part.reply)
        extras: dict[str, Any] = {"entities": part.part.entities} if part.part.entities else {}
        if part.reply_to:
            extras["reply_parameters"] = {"message_id": int(part.reply_to), "allow_sending_without_reply": True}
        buttons = {"reply_markup": {"inline_keyboard": part.keyboard}} if part.keyboard else {}
        plain = {"text": part.part.plain}
        # If Telegram refuses, the formatting is given up first, and the buttons only after it.
        for more in [{"text": part.part.text} | extras | buttons] * bool(extras) + [plain | buttons] * bool(buttons):
            with suppress(Refused):
                return self._send_text(self._client, answering=part.answering, **more)
        return self._send_text(self._client, answering=part.answering, **plain)

    def _send_text(self, client: Client, **params: Any) -> str:
        """If a person has deleted the topic, the message goes to their chat outside the topics."""
        try:
            return str(client.call("sendMessage", **self._where, **params)["message_id"])
        except Undeliverable as refusal:
            if self._chat.is_group or not (self._where.get("message_thread_id") and refusal.cause in _NO_TOPIC):
                raise
        self._where = destination_of(self._chat)
        return self._send_text(client, **params)

    def download(self, file_id: str, *, most: int) -> bytes:
        if self._client is None:
            raise Undeliverable("telegram_missing")
        return self._client.download(file_id, most=most)

    @contextmanager
    def working(self) -> Iterator[Watcher | None]:
        # Telegram shows neither "typing…" nor drafts in a channel's direct messages.
        if self._client is None or self._chat.direct_messages_id:
            yield None
            return
        progress = Progress(self._client, self._where, drafts=not self._chat.is_group)
        try:
            yield None if self._chat.is_group else progress.watch
        finally:
            progress.stop()

    def is_admin(self, person: Person) -> bool:
        """Whether the person administers the group. False if Telegram fails, which limits them to their own data."""
        if person.external_id == self._chat.external_id:
            return True  # Only an admin can write in the group's own name.
        if self._client is None or int(person.external_id) < 0:
            return False
        try:
            member = self._client.call("getChatMember", chat_id=self._where["chat_id"], user_id=int(person.external_id))
        except TelegramFailure:
            return False
        return member.get("status") in ("creator", "administrator")


def _answers_what_came_here(message: Message) -> bool:
    """Whether it is the bot's reply to a message that Telegram delivered to this installation, not to its original."""
    if message.answers_seq is None or message.scheduled or message.operator:
        return False
    if (copy := standby.current()) is None:
        return True
    held = Message.objects.filter(chat=message.chat_id, seq=message.answers_seq, id__in=copy.held_messages)
    return message.sent_at > copy.restored_at and not held.exists()
