"""What questions and answers hold about people. An answer only points at messages; a question may name somebody."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from apps.asking.inquiries import erase, inquiries
from apps.asking.models import Candidate, Inquiry
from apps.chats.channel_types import channel_names
from apps.chats.dialog import people_in
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.paging import each
from apps.core.words import stems
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure, Forgetting
from apps.search.terms import terms_of

SHORTEST_ID = 5

_NAME = re.compile(r"[^\W_]{3,}")
_NUMBER = re.compile(r"\d+")


class AskingData(PersonalData):
    holds = ("asking.Inquiry", "asking.Candidate")

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        theirs = [one.id for one in each(_asked_in(chat)) if forgetting.stated_in(one.question)]
        erase(Inquiry.objects.filter(id__in=theirs))
        forgetting.found |= bool(theirs)

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        erase(_asked_in(chat))
        _erase_those_naming(chat, people_in(chat))

    def erase_person(self, person: Person) -> None:
        erase(inquiries().filter(bot=person.bot_id, channel=person.channel, external_id=person.external_id))
        _erase_those_naming(person, Person.objects.filter(id=person.id))

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        Candidate.objects.filter(message__chat=chat, message__withheld=True).delete()
        person = erasure.reach.person
        people = Person.objects.filter(id=person.id) if person else people_in(chat)
        if isinstance(erasure, Forgetting):  # Without a name, "who has knee pain?" tells nothing about them.
            _erase_those_naming(chat, people, erasure.stated_in)
        elif person:
            _erase_those_naming(chat, people)
        if erasure.numbers:
            _erase_where(chat, lambda question: not erasure.numbers.isdisjoint(_NUMBER.findall(question)))

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        Candidate.objects.filter(message__in=messages).delete()

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        """Others' questions are left out, since they may name other people."""
        matches = Candidate.objects.filter(reach.owns("message__person"), message__chat=chat, matches=True)
        listed = each(matches.select_related("message", "inquiry"), "id")
        return {
            "listed_in_answers": ({"seq": one.message.seq, "asked_at": one.inquiry.created_at} for one in listed),
            "questions_about_everyone": (fields_of(one, "question", "created_at") for one in each(_asked_in(chat))),
        }


def _asked_in(chat: Chat) -> QuerySet[Inquiry]:
    here = Q(pk__in=[]) if chat.has_other_readers else Q(channel=chat.channel, external_id=chat.external_id)
    return inquiries().filter(here, bot=chat.bot_id)


def _erase_those_naming(of: Chat | Person, people: QuerySet[Person], also: Callable[[str], bool] = bool) -> None:
    """Any part of a name counts: a question that is lost for a namesake can be asked again."""
    if not inquiries().filter(bot=of.bot_id).exists():
        return
    signs = set[str]()
    for person in each(people.filter(channel__in=channel_names(is_test=False))):
        signs.update(_forms(" ".join(_NAME.findall(f"{person.name} {person.username}"))))
        if person.external_id.isdigit() and len(person.external_id) >= SHORTEST_ID:
            signs.add(person.external_id)
    _erase_where(of, lambda question: not signs.isdisjoint(_forms(question)) and also(question))


def _forms(text: str) -> frozenset[str]:
    """The dictionary knows that «Ивана» is «Иван», and the stemmer keeps names that are also function words."""
    return stems(text).union(terms_of(text))


def _erase_where(of: Chat | Person, is_gone: Callable[[str], bool]) -> None:
    asked = each(inquiries().filter(bot=of.bot_id).only("question"))
    erase(Inquiry.objects.filter(id__in=[one.id for one in asked if is_gone(one.question)]))
