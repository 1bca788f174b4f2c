"""What imports hold about people besides the messages that they stored: the ids and titles of chats, and samples."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.locking import LockedChat, lock_chats
from apps.chats.models import Chat, Message, Person
from apps.core.models import Job
from apps.core.progress import UNFINISHED
from apps.imports.apps import IMPORT_CHANNEL, SYNC
from apps.imports.models import Dialog, Import, Part
from apps.imports.samples import remove_from_samples
from apps.privacy.people import is_telegram_id
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure
from apps.privacy.retention.holds import LONGEST_WAIT


class ImportData(PersonalData):
    holds = ("imports.Part", "imports.Dialog", "imports.Sample")
    holds_none = {
        "imports.Import": "The names of the file and its columns, counts, and the numbers of rows.",
        "imports.Holding": "A digest of one of the owner's rules or passages.",
        "imports.Account": "A member's own Telegram account, which is deleted with the member.",
        "imports.SignOut": "A member's session, until Telegram has ended it.",
    }

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        if chat.is_import and (person := erasure.reach.person):
            remove_title(chat, person.external_id, person.name)

    def erase_person(self, person: Person) -> None:
        """A private chat has its other side's name, even if they never wrote in what was fetched of it."""
        remove_from_samples(person.bot_id, person.external_id, person.name, person.username)
        if is_telegram_id(person.channel, person.external_id):
            theirs = {"external_id": person.external_id, "bot": person.bot_id, "is_group": False}
            for chat in lock_chats(Chat.objects.filter(**theirs, channel=IMPORT_CHANNEL)):
                remove_title(chat, person.external_id, person.name)
            dialogs = Dialog.objects.filter(account__bot=person.bot_id, peer=person.external_id, peer__gt=0)
            dialogs.update(title="")
            Part.objects.filter(id__in=dialogs.values("part")).update(title="")

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        person = erasure.reach.person
        remove_from_samples(chat.bot_id, chat.external_id, *((person.external_id, person.name) if person else ()))

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterator[Q]:
        if _being_stored(chat.bot).filter(chat=chat).exists():
            yield Q(chat=chat)

    def has_brought_history(self, chat: Chat, since: datetime) -> bool:
        return Part.objects.filter(_confirmed(since), chat=chat, added__gt=0).exists()

    def keeps_alive(self, bot: Bot) -> list[QuerySet[Part]]:
        return [_being_stored(bot).filter(_confirmed(timezone.now() - LONGEST_WAIT))]


def remove_title(chat: Chat, sender: str, name: str) -> None:
    """A private chat is named after its other side. If that is this erased sender, the chat loses its title."""
    if chat.title and not chat.is_group and (chat.external_id == sender or chat.title == name):
        chat.title = ""
        chat.save(update_fields=["title"])
    if not (chat.title or chat.is_group):
        Part.objects.filter(chat=chat).update(title="")


def _being_stored(bot: Bot) -> QuerySet[Part]:
    """The parts of unfinished imports and syncs. Their messages are queued for cards only when that work ends."""
    unfinished = Q(upload__status__in=UNFINISHED)
    if Job.objects.filter(kind=SYNC, subject=bot.id).exists():
        unfinished |= Q(upload__kind=Import.Kind.SYNC)
    return Part.objects.filter(unfinished, upload__bot=bot, upload__deleted=False)


def _confirmed(since: datetime) -> Q:
    return Q(confirmed_at__gte=since) | Q(upload__confirmed_at__gte=since)
