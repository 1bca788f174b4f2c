"""Who is writing in a web chat, and where their messages are kept. A visitor has no row until they write."""

from dataclasses import dataclass

from apps.bots.models import Bot
from apps.chats.intake import Address, Sender
from apps.chats.models import Person
from apps.core.encryption import digest_of
from apps.webchat import linking
from apps.webchat.apps import WEB

# The prefixes keep the two kinds of id apart, and both from Telegram's numbers.
ANONYMOUS = "guest:"
SIGNED = "site:"


@dataclass(frozen=True)
class Visitor:
    bot: Bot
    external_id: str
    name: str = ""

    @property
    def is_signed(self) -> bool:
        return self.external_id.startswith(SIGNED)

    def stored_key(self, key: str) -> str:
        """The idempotency key of the message that their browser sent with `key`."""
        return digest_of(f"web {self.external_id} {key}")


def place_of(visitor: Visitor) -> tuple[Address, Sender]:
    """The chat and thread of the visitor's dialog, and who they are there. Every read and write goes through this."""
    own = Address(WEB, visitor.external_id, title=visitor.name), Sender(visitor.external_id, visitor.name)
    return linking.linked_place(visitor) or own


def site_id_of(person: Person) -> str:
    is_signed = person.channel == WEB and person.external_id.startswith(SIGNED)
    return person.external_id.removeprefix(SIGNED) if is_signed else ""
