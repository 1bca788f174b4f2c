"""Whose word each message of a batch is."""

from collections.abc import Iterable

from apps.bots.access import user_accesses_of
from apps.cards.models import Mention, Voice
from apps.chats.models import Chat, Message, Person


class Voices:
    def __init__(self, chat: Chat) -> None:
        # A table's sessions are stored as live chats, and are users' words like the rest of those.
        self.all_the_owners = chat.is_import or chat.channel_type.is_test
        self._admins: set[str] = set()
        if not self.all_the_owners:
            members = user_accesses_of(chat.bot).filter(channel=chat.channel, member__isnull=False)
            self._admins = {one.external_id for one in members if one.is_admin}

    def of_a_speaker(self, person: Person | None) -> Voice:
        """The voice of their profile's names."""
        is_an_admin = person is not None and person.external_id in self._admins
        return Voice.OWNER if self.all_the_owners or is_an_admin else Voice.SELF

    def of_messages(self, messages: Iterable[Message], about: Mention | None = None) -> Voice:
        """The voice of what was drawn from these messages together, which is the lowest among them."""
        return min(self._of_a_message(message, about) for message in messages)

    def _of_a_message(self, message: Message, about: Mention | None) -> Voice:
        if self.of_a_speaker(message.person) == Voice.OWNER:
            return Voice.OWNER
        is_about_them = about and about.speaks and about.person_id == message.person_id and not message.forwarded
        return Voice.SELF if is_about_them else Voice.HEARSAY
