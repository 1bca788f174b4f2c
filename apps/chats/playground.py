"""A member's test chat with a bot. The page reads stored replies, so this channel only publishes the draft."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.core.cache import cache
from redis import RedisError

from apps.accounts.models import Member
from apps.bots.models import Bot
from apps.chats.apps import PLAYGROUND
from apps.chats.intake import Address
from apps.chats.models import Chat, Message, Person
from apps.llm.answers import Watcher

DRAFT_EVERY_SECONDS = 0.1
DRAFT_LIFE_SECONDS = 30


def address_for(member: Member) -> Address:
    return Address(PLAYGROUND, str(member.id), title=member.user.email)


def playground_of(bot: Bot, member: Member) -> Chat | None:
    chats = Chat.objects.filter(bot=bot, channel=PLAYGROUND, external_id=str(member.id))
    return chats.select_related("bot").first()


def open_playground(bot: Bot, member: Member) -> Chat:
    """Gets or creates the member's playground chat, so that the bot can write there first."""
    address = address_for(member)
    key = {"bot": bot, "channel": address.channel, "external_id": address.external_id}
    return Chat.objects.get_or_create(**key, defaults={"workspace_id": bot.workspace_id, "title": address.title})[0]


def draft_of(chat: Chat, thread: str = "") -> str:
    with suppress(RedisError):
        return str(cache.get(_key(chat, thread), ""))
    return ""


class PlaygroundChannel:
    def __init__(self, chat: Chat, thread: str = "") -> None:
        self._key = _key(chat, thread)

    def is_open(self) -> bool:
        return True

    def split(self, message: Message) -> list[str]:
        return []

    def wait_to_send(self, *, scheduled: bool) -> None:
        pass

    def send(self, part: str) -> str:
        raise AssertionError("The playground has no parts to send.")

    def download(self, file_id: str, *, most: int) -> bytes:
        raise AssertionError("The playground takes no files.")

    @contextmanager
    def working(self) -> Iterator[Watcher]:
        texts: list[Callable[[], str]] = [str]
        finished = threading.Event()
        showing = threading.Thread(target=self._show, args=(lambda: texts[-1](), finished), daemon=True)
        showing.start()
        try:
            yield texts.append
        finally:
            finished.set()
            # Waits for the draft to be deleted, or a page could show it below the finished reply.
            showing.join(DRAFT_EVERY_SECONDS)

    def is_admin(self, person: Person) -> bool:
        return True

    def _show(self, text_so_far: Callable[[], str], finished: threading.Event) -> None:
        with suppress(RedisError):
            while not finished.wait(DRAFT_EVERY_SECONDS):
                if text := text_so_far():
                    cache.set(self._key, text, DRAFT_LIFE_SECONDS)
            cache.delete(self._key)


def _key(chat: Chat, thread: str) -> str:
    return f"draft:{chat.id}:{thread}"
