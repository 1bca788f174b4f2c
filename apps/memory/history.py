"""A chat's memory as it was, and what each version changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from django.db.models import QuerySet

from apps.chats.models import Chat, Message, Person
from apps.memory.fields import labels_of
from apps.memory.models import Revision, Version
from apps.memory.sheet import Fact, Line, Sheet, Slot

_PLACE = ("field_id", "note", "subject_id", "day")


@dataclass(frozen=True)
class Change:
    """`old` is empty for a new entry, and `new` for a removed one."""

    slot: Slot
    label: str
    about: str
    old: str
    new: str
    source_seqs: list[int]

    @property
    def day(self) -> date | None:
        return self.slot.day


@dataclass(frozen=True)
class Step:
    version: Version
    changes: list[Change]


def versions_of(chat: Chat) -> QuerySet[Version]:
    return Version.objects.filter(chat=chat).select_related("member__user").order_by("-number")


def sheet_at(chat: Chat, number: int, *, live_sources: bool = False) -> Sheet:
    """With `live_sources`, messages that have since been erased are left out of the sources."""
    revisions = Revision.objects.filter(version__chat=chat, version__number__lte=number)
    latest = sorted(revisions.order_by(*_PLACE, "-id").distinct(*_PLACE), key=lambda revision: revision.id)
    sheet = {r.slot: Fact(r.value, frozenset(r.source_seqs), r.label) for r in latest if r.value}
    if not live_sources:
        return sheet
    cited = Message.objects.filter(chat=chat, seq__in={seq for fact in sheet.values() for seq in fact.sources})
    alive = frozenset(cited.values_list("seq", flat=True))
    return {slot: replace(fact, sources=fact.sources & alive) for slot, fact in sheet.items()}


def steps_of(chat: Chat, versions: Sequence[Version]) -> list[Step]:
    """For consecutive versions, in the order given."""
    if not versions:
        return []
    sheet, labels = sheet_at(chat, min(version.number for version in versions) - 1), labels_of(chat.bot)
    revisions = list(Revision.objects.filter(version__in=versions).order_by("id"))
    people = Person.objects.filter(id__in={revision.subject_id for revision in revisions if revision.subject_id})
    names = {person.id: person.label for person in people}
    changes: dict[int, list[Change]] = {version.id: [] for version in versions}
    for revision in revisions:
        slot, old = revision.slot, sheet.get(revision.slot, Fact(""))
        label = Line(slot, labels.get(slot.field) or revision.label or old.label or slot.note, "").shown_label
        about = names.get(slot.subject, "") if slot.subject else ""
        added = sorted(set(revision.source_seqs) - old.sources)
        if old.value or revision.value:  # Both are empty where the fact was forgotten.
            changes[revision.version_id].append(Change(slot, label, about, old.value, revision.value, added))
        sheet[slot] = Fact(revision.value, frozenset(revision.source_seqs), revision.label)
    return [Step(version, changes[version.id]) for version in versions]
