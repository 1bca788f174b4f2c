"""A chat's memory as it was, and what each version changed."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from django.db.models import Q, QuerySet

from apps.chats.models import Chat, Message, Person
from apps.memory.diary import CONTEXT
from apps.memory.fields import labels_of
from apps.memory.models import Revision, Version
from apps.memory.sheet import Fact, Layout, Line, Sheet, Slot
from apps.memory.store import RECENT_DAYS, day_said
from apps.search.dates import Days

_PLACE = ("field_id", "note", "subject_id", "day")

SOURCES_DATED = 50  # A value's day is that of the last sent among its latest sources.
SEQS_AT_ONCE = 5000
REVISIONS_AT_ONCE = 500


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


def sheet_in(layout: Layout, chat: Chat, number: int, days: Collection[date]) -> Sheet:
    """The lasting values and those days at a version, fitted to a layout whose fields or daily switches may differ."""
    lasting = {column.id for column in layout.columns if not column.daily}
    slots = Q(day=None) | Q(day__in=days) | Q(field__in=lasting)
    revisions = Revision.objects.filter(id__in=_latest_of_each(chat, number, slots).values("id"))
    latest = list(revisions.select_related("version").order_by("id"))
    written = {revision.slot for revision in latest}
    sheet: Sheet = {}
    for revision, fact in dated_facts(chat, sorted((r for r in latest if r.value), key=lambda r: r.day or date.min)):
        slot = layout.fitted(revision.slot, fact.said or revision.version.created_at.astimezone(chat.zone).date())
        if slot == revision.slot or slot not in written:
            sheet[slot] = replace(fact, label="" if slot.field else revision.label)
        if slot.field in lasting and (undated := replace(slot, day=None)) not in written:
            sheet[undated] = sheet[slot]  # As in follow_daily_switch, the latest day's value becomes the lasting one.
    return sheet


def days_known_at(chat: Chat, number: int, day: date, periods: Collection[Days]) -> set[date]:
    """The days that a reply on `day` could see at that version: the recent ones, the last known ones, and `periods`."""
    since = day - timedelta(days=RECENT_DAYS)
    filled = Revision.objects.filter(id__in=_latest_of_each(chat, number, Q(day__isnull=False)).values("id")).exclude(
        value=""
    )
    last = filled.filter(day__lt=since).order_by("field_id", "subject_id", "-day").distinct("field_id", "subject_id")
    within = Q(day__range=(since, day)) | Q(id__in=last.values("id"))
    for period in periods:
        within |= Q(day__range=(period.first - CONTEXT, period.last))
    dated = Revision.objects.filter(within, version__chat=chat).values_list("day", flat=True).distinct()
    return set(filter(None, dated))


def dated_facts(chat: Chat, revisions: Sequence[Revision]) -> Iterator[tuple[Revision, Fact]]:
    cited = {seq for revision in revisions if not revision.day for seq in revision.source_seqs[-SOURCES_DATED:]}
    sent = dict(Message.objects.filter(chat=chat, seq__in=cited).values_list("seq", "sent_at"))
    for revision in revisions:
        last_sent = max((sent[seq] for seq in revision.source_seqs if seq in sent), default=None)
        said = revision.day or day_said(chat, revision.source_seqs, last_sent, revision.version.created_at)
        yield revision, replace(_fact(revision), said=said)


def with_live_sources(chat: Chat, sheet: Sheet) -> Sheet:
    """Returns the sheet without the sources whose messages have been erased."""
    alive = stored_among(Message.objects.filter(chat=chat), {seq for fact in sheet.values() for seq in fact.sources})
    return {slot: replace(fact, sources=fact.sources & alive) for slot, fact in sheet.items()}


def steps_of(chat: Chat, versions: Sequence[Version]) -> list[Step]:
    """Lists what each version changed, in the order given. The versions must be consecutive."""
    if not versions:
        return []
    theirs, labels = Revision.objects.filter(version__in=versions), labels_of(chat.bot)
    before = min(version.number for version in versions) - 1
    earlier = _latest_of_each(chat, before, Q(day=None) | Q(day__in=theirs.values("day")))
    revisions = itertools.chain(
        _few_at_a_time(Revision.objects.filter(id__in=earlier.values("id"))), _few_at_a_time(theirs)
    )
    names = {person.id: person.label for person in Person.objects.filter(id__in=theirs.values("subject"))}
    sheet: Sheet = {}
    changes: dict[int, list[Change]] = {version.id: [] for version in versions}
    for revision in revisions:
        slot, old = revision.slot, sheet.get(revision.slot, Fact(""))
        # Both values are empty where the fact was forgotten.
        if revision.version_id in changes and (old.value or revision.value):
            label = Line(slot, labels.get(slot.field) or revision.label or old.label or slot.note, "").shown_label
            about = names.get(slot.subject, "") if slot.subject else ""
            added = sorted(set(revision.source_seqs) - old.sources)
            changes[revision.version_id].append(Change(slot, label, about, old.value, revision.value, added, []))
        sheet[slot] = _fact(revision)
    every = [change for some in changes.values() for change in some]
    cited = {seq for change in every for seq in change.source_seqs}
    expired = stored_among(Message.objects.filter(chat=chat, expired=True), cited)
    for change in every:
        change.expired_seqs.extend(seq for seq in change.source_seqs if seq in expired)
    return [Step(version, changes[version.id]) for version in versions]


def _few_at_a_time(revisions: QuerySet[Revision]) -> Iterator[Revision]:
    """In the order of writing. Each lists all its value's sources, so a page is limited by those as well."""
    page, seqs = list[int](), 0
    for revision_id, count in revisions.order_by("id").values_list("id", "source_seqs__len"):
        if page and (len(page) == REVISIONS_AT_ONCE or seqs + count > SEQS_AT_ONCE):
            yield from Revision.objects.filter(id__in=page).order_by("id")
            page, seqs = [], 0
        page.append(revision_id)
        seqs += count
    yield from Revision.objects.filter(id__in=page).order_by("id")


def stored_among(messages: QuerySet[Message], seqs: Collection[int]) -> frozenset[int]:
    ordered = sorted(seqs)
    pages = (ordered[start : start + SEQS_AT_ONCE] for start in range(0, len(ordered), SEQS_AT_ONCE))
    return frozenset(seq for page in pages for seq in messages.filter(seq__in=page).values_list("seq", flat=True))


def _latest_of_each(chat: Chat, number: int, slots: Q) -> QuerySet[Revision]:
    """The last revision of each of these slots, up to a version."""
    revisions = Revision.objects.filter(slots, version__chat=chat, version__number__lte=number)
    return revisions.order_by(*_PLACE, "-id").distinct(*_PLACE)


def _fact(revision: Revision) -> Fact:
    return Fact(revision.value, frozenset(revision.source_seqs), revision.label)
