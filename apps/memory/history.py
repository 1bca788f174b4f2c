"""A chat's memory as it was, and what each version changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from django.db.models import QuerySet

from apps.chats.models import Chat, Message, Person
from apps.memory.fields import labels_of
from apps.memory.models import Revision, Version
from apps.memory.sheet import Fact, Layout, Line, Sheet, Slot
from apps.memory.store import day_said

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
    expired_seqs: list[int]  # The sources that retention has blanked.

    @property
    def day(self) -> date | None:
        return self.slot.day


@dataclass(frozen=True)
class Step:
    version: Version
    changes: list[Change]


def versions_of(chat: Chat) -> QuerySet[Version]:
    return Version.objects.filter(chat=chat).select_related("member__user").order_by("-number")


def sheet_at(chat: Chat, number: int) -> Sheet:
    return {revision.slot: _fact(revision) for revision in _latest(chat, number) if revision.value}


def sheet_in(layout: Layout, chat: Chat, number: int) -> Sheet:
    """The memory at a version, fitted to a layout whose fields or daily switches may differ from those of the time."""
    latest = _latest(chat, number)
    written, lasting = {r.slot for r in latest}, {column.id for column in layout.columns if not column.daily}
    sheet: Sheet = {}
    for revision, fact in dated_facts(chat, sorted((r for r in latest if r.value), key=lambda r: r.day or date.min)):
        slot = layout.fitted(revision.slot, fact.said or revision.version.created_at.astimezone(chat.zone).date())
        if slot == revision.slot or slot not in written:
            sheet[slot] = replace(fact, label="" if slot.field else revision.label)
        if slot.field in lasting and (undated := replace(slot, day=None)) not in written:
            sheet[undated] = sheet[slot]  # As in follow_daily_switch, the latest day's value becomes the lasting one.
    return sheet


def dated_facts(chat: Chat, revisions: Sequence[Revision]) -> Iterator[tuple[Revision, Fact]]:
    cited = {seq for revision in revisions if not revision.day for seq in revision.source_seqs}
    sent = dict(Message.objects.filter(chat=chat, seq__in=cited).values_list("seq", "sent_at"))
    for revision in revisions:
        last_sent = max((sent[seq] for seq in revision.source_seqs if seq in sent), default=None)
        said = revision.day or day_said(chat, revision.source_seqs, last_sent, revision.version.created_at)
        yield revision, replace(_fact(revision), said=said)


def with_live_sources(chat: Chat, sheet: Sheet) -> Sheet:
    """Returns the sheet without the sources whose messages have been erased."""
    cited = Message.objects.filter(chat=chat, seq__in={seq for fact in sheet.values() for seq in fact.sources})
    alive = frozenset(cited.values_list("seq", flat=True))
    return {slot: replace(fact, sources=fact.sources & alive) for slot, fact in sheet.items()}


def steps_of(chat: Chat, versions: Sequence[Version]) -> list[Step]:
    """Lists what each version changed, in the order given. The versions must be consecutive."""
    if not versions:
        return []
    sheet, labels = sheet_at(chat, min(version.number for version in versions) - 1), labels_of(chat.bot)
    revisions = list(Revision.objects.filter(version__in=versions).order_by("id"))
    people = Person.objects.filter(id__in={revision.subject_id for revision in revisions if revision.subject_id})
    names = {person.id: person.label for person in people}
    cited = Message.objects.filter(chat=chat, seq__in={seq for one in revisions for seq in one.source_seqs})
    expired = set(cited.filter(expired=True).values_list("seq", flat=True))
    changes: dict[int, list[Change]] = {version.id: [] for version in versions}
    for revision in revisions:
        slot, old = revision.slot, sheet.get(revision.slot, Fact(""))
        label = Line(slot, labels.get(slot.field) or revision.label or old.label or slot.note, "").shown_label
        about = names.get(slot.subject, "") if slot.subject else ""
        added = sorted(set(revision.source_seqs) - old.sources)
        if old.value or revision.value:  # Both are empty where the fact was forgotten.
            gone = [seq for seq in added if seq in expired]
            changes[revision.version_id].append(Change(slot, label, about, old.value, revision.value, added, gone))
        sheet[slot] = _fact(revision)
    return [Step(version, changes[version.id]) for version in versions]


def _latest(chat: Chat, number: int) -> list[Revision]:
    """Each slot's last revision up to a version."""
    revisions = Revision.objects.filter(version__chat=chat, version__number__lte=number).select_related("version")
    return sorted(revisions.order_by(*_PLACE, "-id").distinct(*_PLACE), key=lambda revision: revision.id)


def _fact(revision: Revision) -> Fact:
    return Fact(revision.value, frozenset(revision.source_seqs), revision.label)
