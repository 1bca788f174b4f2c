"""What /forget does. To its sender a forum is one group, so it reaches every topic.

Each other chat is changed first, in a transaction of its own, and can safely be changed again after a crash.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Message, Person
from apps.privacy.erasure import erase_chat, erase_member
from apps.privacy.forgetting import forget, forget_in_import
from apps.privacy.people import same_account
from apps.privacy.places import rest_of_the_place
from apps.privacy.reach import reach_of
from apps.privacy.requests import Forgetting
from apps.privacy.signals import erasure_requested
from apps.privacy.targets import choose_target


@dataclass
class Outcome:
    found: bool = False
    removed: Counter[str] = field(default_factory=Counter)
    by_words_alone: bool = False  # No model could be asked for rewordings.

    def add(self, forgetting: Forgetting) -> "Outcome":
        self.found |= forgetting.found
        self.removed += forgetting.removed
        return self


def prepare_to_forget(chat: Chat, command: Message, what: str, only: Person | None) -> Callable[[LockedChat], Outcome]:
    """For "/forget WHAT". It may call a model. Returns the last step, to commit together with the command's answer.

    An imported history is the owner's, so there even an admin of the group reaches only their own messages.
    """
    outcome = Outcome()
    for other, whose in _other_chats(chat, command, only, imported=True):
        with suppress(Outdated), locked(other) as locked_chat:
            if not other.is_import:
                theirs = reach_of(other, whose, command)
                outcome.add(forget(locked_chat, choose_target(other, what, theirs, ask_the_model=False), theirs))
            elif command.person:
                outcome.found |= forget_in_import(locked_chat, what, _known_in(other, command.person))
        chat.refresh_from_db(fields=["epoch"])
    reach = reach_of(chat, only, command)
    target = choose_target(chat, what, reach)
    outcome.by_words_alone = not target.checked_by_model
    return lambda locked_chat: outcome.add(forget(locked_chat, target, reach))


def prepare_to_erase(chat: Chat, command: Message, only: Person | None) -> Callable[[LockedChat], Outcome]:
    """For "/forget all". A member's own messages also leave the group's imported history."""
    for other, whose in _other_chats(chat, command, only, imported=bool(only) or not chat.is_group):
        with suppress(Outdated), locked(other) as locked_chat:
            _erase(locked_chat, command, whose and _known_in(other, whose))
        chat.refresh_from_db(fields=["epoch"])
    return lambda locked_chat: _erase(locked_chat, command, only)


def _other_chats(
    chat: Chat, command: Message, only: Person | None, *, imported: bool
) -> Iterator[tuple[Chat, Person | None]]:
    """Each with the person whose part is within reach. Where subscribers lie mixed, each reaches only their own."""
    for other in rest_of_the_place(chat, imported=imported):
        if chat.is_group or not other.is_group:
            yield other, only
        elif command.person:
            yield other, command.person


def _known_in(chat: Chat, person: Person) -> Person:
    """The person's row in that chat's channel. If they never wrote there, others may still have forwarded them."""
    return same_account(person).filter(channel=chat.channel).first() or person


def _erase(chat: LockedChat, command: Message, only: Person | None) -> Outcome:
    erasure_requested.send(Chat, bot=chat.bot, chat=chat, person=only)
    (erase_member if only else erase_chat)(chat, reach_of(chat, only, command))
    return Outcome(found=True)
