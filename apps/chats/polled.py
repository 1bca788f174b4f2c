"""The channel of a page that reads stored replies. Nothing is sent, and only the reply in progress is published."""

from contextlib import AbstractContextManager

from apps.chats.drafts import publishing_draft, read_draft
from apps.chats.models import Chat, Message, Person
from apps.llm.answers import Watcher


def draft_of(chat: Chat, thread: str = "") -> str:
    return read_draft(_name(chat, thread))


class PolledChannel:
    def __init__(self, chat: Chat, thread: str = "") -> None:
        self.chat, self.thread = chat, thread

    def is_open(self) -> bool:
        return True

    def split(self, message: Message) -> list[str]:
        return []

    def wait_to_send(self, *, scheduled: bool) -> None:
        pass

    def send(self, part: str) -> str:
        raise AssertionError("A page is sent no parts.")

    def download(self, file_id: str, *, most: int) -> bytes:
        raise AssertionError("A page takes no files.")

    def working(self) -> AbstractContextManager[Watcher]:
        return publishing_draft([_name(self.chat, self.thread)])

    def is_admin(self, person: Person) -> bool:
        return False  # It has no groups.


def _name(chat: Chat, thread: str) -> str:
    return f"{chat.id}:{thread}"
