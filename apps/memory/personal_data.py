"""What memory holds about people: entries with their versions, profiles and summaries."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.chats.dialog import people_in
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge
from apps.core.paging import each, pages
from apps.memory import erasure as memory
from apps.memory.fields import labels_of
from apps.memory.history import steps_of, versions_of
from apps.memory.holds import needed_by_memory
from apps.memory.inspection import every_value_in
from apps.memory.models import Correction, Skip, Summary, Trait
from apps.memory.profile import forget_traits, traits_in_reach
from apps.memory.replay.schedule import reset_drafts
from apps.memory.store import read_memory
from apps.memory.summaries import redo_from, summaries_in_use
from apps.privacy.copies import erase_copies
from apps.privacy.export import fields_of
from apps.privacy.keywords import Keywords, pieces_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Candidate, Erasure, Forgetting


class MemoryData(PersonalData):
    holds = (
        *("memory.Entry", "memory.Revision", "memory.Overview", "memory.Draft"),
        *("memory.Correction", "memory.Summary", "memory.Trait"),
    )
    holds_none = {
        "memory.Field": "A line of the owner's memory prompt.",
        "memory.Replay": "The owner's memory prompt.",
        "memory.Skip": "The code of a failure.",
    }
    goes_first = True

    def candidates(self, chat: Chat, reach: Reach) -> Iterator[Candidate]:
        labels, sheet = labels_of(chat.bot), read_memory(chat, every_day=True).sheet
        for slot, fact in sorted(sheet.items(), key=lambda item: item[0].day is None):  # The last are never left out.
            if reach.covers(slot.subject, fact.sources):
                label, whole = labels.get(slot.field, fact.label), (slot.field, slot.note)
                for piece in pieces_of(fact.value):
                    yield Candidate((slot, piece), piece, label, whole, sources=fact.sources)
        for summary in () if reach.person else summaries_in_use(chat):
            yield from (Candidate(line, line, by_words=False) for line in summary.known + summary.discussing)
        yield from (Candidate(one.id, one.value, one.label) for one in _traits(chat, reach).filter(replaced=False))

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        removed = memory.forget_facts(chat, forgetting.target, forgetting.reach)
        forgetting.values |= Keywords.from_values(removed.values)
        traits = forget_traits(
            _traits(chat, forgetting.reach),
            lambda trait: trait.id in forgetting.target.picked or forgetting.stated_in(trait.line),
        )
        forgetting.values |= Keywords.from_values([trait.value for trait in traits])
        forgetting.sources.update([*removed.sources, *(one.source.seq for one in traits if one.chat_id == chat.id)])
        forgetting.found |= bool(removed.values or traits)

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        if not chat.is_import:
            # An import's messages count as those of a person whom no entry is about.
            erasure.values |= memory.erase_sources(chat, Reach(erasure.reach.person or Person(), erasure.seqs))

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        memory.erase_memory(chat)
        Trait.objects.filter(id__in=_traits(chat, reach).values("id")).delete()

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        if chat.is_import:
            return
        if isinstance(erasure, Forgetting):
            _clean_up_after_forgetting(chat, erasure)
        if erasure.own_words:
            memory.erase_retold(chat, erasure)
            traits = Trait.objects.filter(chat=chat)
            learned = traits.values_list("id", "value", "source__seq")
            traits.filter(id__in=[one for one, value, seq in learned if erasure.retold_in(value, seq)]).delete()
        Skip.objects.filter(chat=chat, message__withheld=True).delete()
        if erasure.changed_from:
            redo_from(chat, erasure.changed_from)
        reset_drafts(chat)

    @contextmanager
    def watch_copies(self, chat: LockedChat, reach: Reach) -> Iterator[None]:
        """A profile follows its person, so replies in their other chats may have repeated it."""
        traits = _traits(chat, Reach(command=reach.command))
        before = {one: (person, value) for one, person, value in traits.values_list("id", "person", "value")}
        yield
        gone = defaultdict[UUID, dict[str, str]](dict)
        for one in before.keys() - set(Trait.objects.filter(id__in=before).values_list("id", flat=True)):
            gone[before[one][0]][str(one)] = before[one][1]
        for person, values in gone.items():
            theirs = Message.objects.filter(person=person).exclude(chat=chat)
            for other in theirs.values_list("chat", flat=True).distinct():
                given = Message.objects.filter(chat=other, trace__profile__has_any_keys=list(values))
                if since := given.order_by("seq").values_list("seq", flat=True).first():
                    erase_copies(chat, other, values.values(), since=since)

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        traits = Trait.objects.filter(reach.owns("person"), chat=chat)
        summaries = () if reach.person else each(Summary.objects.filter(chat=chat), "through_seq")
        return {
            "memory": _entries(chat, reach),
            "memory_history": _history(chat, reach),
            "profile": (
                fields_of(one, "label", "value", "said_at", "replaced") for one in each(traits, "said_at", "id")
            ),
            "summaries": (
                fields_of(one, "thread", "through_seq", "known", "discussing", "created_at") for one in summaries
            ),
        }

    def export_messages(self, chat: Chat, messages: Sequence[Message]) -> Mapping[int, Mapping[str, Any]]:
        earlier = dict(Correction.objects.filter(chat=chat).values_list("message_id", "old_text"))
        return {message.seq: {"earlier_text": earlier.get(message.id)} for message in messages}

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterator[Q]:
        return needed_by_memory(chat, old)

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        for model in (Correction, Skip):
            purge(model.objects.filter(message__in=messages))


def _traits(chat: Chat, reach: Reach) -> QuerySet[Trait]:
    """The traits within reach: those learned in this chat and, for a command, the sender's that are used in it."""
    learned = Q(reach.owns("person"), chat=chat)
    if chat.is_group or not reach.command:
        return Trait.objects.filter(learned)
    people = [reach.command.person_id] if reach.command.person_id else [person.id for person in people_in(chat)]
    return Trait.objects.filter(learned | Q(id__in=traits_in_reach(chat, people).values("id")))


def _clean_up_after_forgetting(chat: LockedChat, forgetting: Forgetting) -> None:
    for correction in Correction.objects.filter(chat=chat).select_related("message"):
        if forgetting.stated_in(correction.old_text) and forgetting.reach.covers_message(correction.message.seq):
            Correction.objects.filter(id=correction.id).update(old_text="")
    if not forgetting.reach.person:
        picked = forgetting.target.picked
        forgetting.found |= memory.forget_in_summary(chat, lambda line: line in picked or forgetting.stated_in(line))


def _entries(chat: Chat, reach: Reach) -> Iterator[dict[str, Any]]:
    for one in every_value_in(chat):
        line = one.line
        if reach.covers(line.slot.subject, one.source_seqs):
            about = {"label": line.shown_label, "value": line.value, "about": one.about, "day": line.slot.day}
            yield about | {"sources": one.source_seqs, "expired_sources": one.expired_seqs}


def _history(chat: Chat, reach: Reach) -> Iterator[dict[str, Any]]:
    for versions in pages(versions_of(chat), "number"):
        for step in steps_of(chat, versions):
            when = {"version": step.version.number, "at": step.version.created_at}
            for change in step.changes:
                if reach.covers(change.slot.subject, () if change.old else change.source_seqs):
                    yield when | {"label": change.label, "day": change.day, "value": change.new}
