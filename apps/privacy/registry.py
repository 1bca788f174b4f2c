"""The registry of what apps hold about people. Forgetting, erasure, export and retention call every entry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from django.utils.module_loading import import_string

if TYPE_CHECKING:  # This module is imported before the models are ready.
    from django.db.models import Q, QuerySet

    from apps.bots.models import Bot
    from apps.chats.locking import LockedChat
    from apps.chats.models import Chat, Message, Person
    from apps.privacy.reach import Reach
    from apps.privacy.requests import Candidate, Erasure, Forgetting

registered: list[str] = []


def register_personal_data(path: str) -> None:
    """Call in `AppConfig.ready`, with the dotted path of a subclass of `PersonalData`."""
    if path not in registered:
        registered.append(path)


def holders() -> list[PersonalData]:
    return sorted((import_string(path)() for path in registered), key=lambda holder: not holder.goes_first)


class PersonalData:
    """What one app holds about people. Override only what applies: a row that cascades from a message goes with it."""

    # Every model with a text column must be in one of these two, by its label.
    holds: ClassVar[Sequence[str]] = ()
    holds_none: ClassVar[Mapping[str, str]] = {}  # With the reason. An app's label stands for all its models.

    goes_first = False  # For an app that finds the values of facts, which the others then search for.

    # Forgetting and erasure. Each method that takes a LockedChat runs in the one transaction of its erasure.

    def candidates(self, chat: Chat, reach: Reach) -> Iterable[Candidate]:
        """What "/forget WHAT" may refer to."""
        return ()

    def messages_like(self, chat: Chat, text: str, among: QuerySet[Message]) -> Sequence[int]:
        """The seqs of those messages that may say the same in other words, the likeliest first. It may call a model."""
        return ()

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        """Remove what states the fact, and add the messages that it came from to `forgetting.sources`."""

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        """The messages `erasure.seqs` are about to be deleted: one member's, or an import's."""

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        """Remove all that the chat holds. Its row may stay, so a cascade from it is not enough."""

    def erase_person(self, person: Person) -> None:
        """Remove what is held about the person outside the chats in which they wrote."""

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        """Ends every forgetting and erasure, once `erasure.seqs` are deleted or withheld. Remove what repeats them."""

    def watch_copies(self, chat: LockedChat, reach: Reach) -> AbstractContextManager[None]:
        """Surrounds every forgetting and erasure. Call `erase_copies` if it took what other chats' replies drew on."""
        return nullcontext()

    # Export

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        """Sections of the chat's export. Give a long one as an iterator, which is read as the file is sent."""
        return {}

    def export_messages(self, chat: Chat, messages: Sequence[Message]) -> Mapping[int, Mapping[str, Any]]:
        """More keys for these messages of an export, by seq."""
        return {}

    # Retention

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterable[Q]:
        """Filters for the `old` messages that have yet to be read. They wait, for a limited time."""
        return ()

    def has_brought_history(self, chat: Chat, since: datetime) -> bool:
        """Whether old messages were added to the chat since then. Their wait is counted from their arrival."""
        return False

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        """These messages have been blanked. Remove the copies of their text, and keep what was learned from them."""

    def keeps_alive(self, bot: Bot) -> Iterable[QuerySet[Any]]:
        """Rows whose `chat` must not be erased as idle."""
        return ()
