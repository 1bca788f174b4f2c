"""What the apps below this one hold about people. They cannot import the registry, so this registers for them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db.models import Q, QuerySet

from apps.bots.models import Problem
from apps.chats.dialog import people_in
from apps.chats.linked_threads import end_links, links_of
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, LinkCode, Message, Person
from apps.chats.private_notes import private_notes_of
from apps.chats.reactions import reactions_by
from apps.privacy.copies import erase_forwards_soon
from apps.privacy.forwards import forwards_by_original
from apps.privacy.reach import Reach, Seqs
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure
from apps.privacy.retention.holds import quoted_by

_OF_MEMBERS = "Written by the workspace's members, and deleted with the bot."


class ChatData(PersonalData):
    holds = (
        *("chats.Chat", "chats.Person", "chats.Message", "chats.Reaction", "chats.PrivateNote", "chats.IdempotencyKey"),
        *("chats.LinkedThread", "chats.LinkCode", "bots.Problem", "privacy.Copy", "privacy.Forward"),
    )
    holds_none = {
        "chats.DailyCount": "A keyed digest, kept for two days.",
        "core.Mail": "An email to an owner, which can name a synced chat. Its text goes once it is sent, or in a day.",
        "privacy.TombstoneKey": "A random secret.",
        "bots.UserAccess": "The owner's decision about an id. A block must outlast an erasure.",
        **dict.fromkeys(("bots.Bot", "bots.Specialist", "bots.PromptVersion", "bots.Link"), _OF_MEMBERS),
        **dict.fromkeys(
            ("llm", "billing", "accounts", "core"), "It lies below bots, and knows nothing of their users."
        ),
    }

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        if person := erasure.reach.person:
            reactions_by(person).filter(message__chat=chat).delete()
            notes = private_notes_of(chat)
            notes.filter(id__in=[note.id for note in notes if erasure.names.stated_in(note.text)]).delete()

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        end_links(chat)
        LinkCode.objects.filter(chat=chat).delete()
        private_notes_of(chat).delete()
        Chat.objects.filter(id=chat.id, is_group=False).update(title="")
        Chat.objects.filter(id=chat.id).update(came_from="", start_parameter="")

    def erase_person(self, person: Person) -> None:
        reactions_by(person).delete()

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        # A provider's error may quote the prompt.
        Problem.objects.filter(bot=chat.bot_id, chat_id=chat.id).update(detail="")

    @contextmanager
    def watch_copies(self, chat: LockedChat, reach: Reach) -> Iterator[None]:
        """Forwards follow what their author takes back. Deleting a chat or an import leaves other chats alone."""
        people = Person.objects.filter(id=reach.person.id) if reach.person else people_in(chat)
        forwards = forwards_by_original(chat, people) if reach.person or reach.command else {}
        yield
        for messages in Seqs(forwards).batches(chat):
            for seq in messages.filter(withheld=False).values_list("seq", flat=True):
                del forwards[seq]
        erase_forwards_soon(chat, [one for ids in forwards.values() for one in ids])

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        links = list(links_of(chat).order_by("id").values("channel", "external_id", "thread", "created_at"))
        return {"links": links} if links else {}

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterator[Q]:
        if not chat.is_import:
            unanswered = Q(seq__gt=chat.answered_seq, addressed=True)
            yield unanswered | Q(delivery=Message.Delivery.PENDING)
            yield quoted_by(Message.objects.filter(unanswered, chat=chat))
