"""Writes the diary report that goes into a reply's prompt, for the periods that the message names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.utils import translation
from django.utils.translation import gettext as _

from apps.core.days import day_in_words
from apps.core.text import shorten
from apps.memory.estimates import MARK
from apps.memory.figures import Figures, Point, by_month, figures_of, is_numeric
from apps.memory.numbers import NumberReader
from apps.memory.sheet import Column
from apps.memory.store import Reading
from apps.search.dates import Days
from apps.search.periods import EVER
from apps.search.terms import terms_of

MOST_SERIES = 12  # In all the periods together.
ROOM_FOR_VALUES = 2400  # Characters, in all the periods together.
LONGEST_VALUE = 200
NAMED_SHARE = 4  # A field that the message names gets this many times the room of another.
UNCOUNTED_SHOWN = 3

GENERIC_TERMS = frozenset(
    terms_of("many much number day today week month year total last сколько число день сегодня неделя месяц год")
)


@dataclass(frozen=True)
class Asked:
    periods: Sequence[Days]
    text: str
    speakers: Collection[UUID]


@dataclass(frozen=True)
class _Series:
    """One field of one person in one period."""

    period: Days
    title: str
    summed: bool
    unit: str
    points: list[Point]
    is_numeric: bool
    is_named: bool
    is_theirs: bool  # Belongs to the whole chat, to a speaker, or to a person whom the message names.

    @property
    def share(self) -> int:
        return NAMED_SHARE if self.is_named and self.is_theirs else 1


def report_on(asked: Asked, reading: Reading, language: str) -> str:
    """`reading` must hold the periods' days. Other days in it help to read ambiguous numbers."""
    began = min((slot.day for slot in reading.sheet if slot.day), default=reading.day)
    periods = [Days(began, one.last) if one.first == EVER and began <= one.last else one for one in asked.periods]
    found = [series for period in periods for series in _series_in(period, asked, reading)]
    kept = sorted(found, key=lambda series: (not series.is_theirs, not series.is_named))[:MOST_SERIES]
    with translation.override(language):
        texts, room, shares = dict[int, str](), ROOM_FOR_VALUES, sum(series.share for series in kept)
        # The shortest series are written first, so that their unused room goes to the longer ones.
        for series in sorted(kept, key=lambda one: sum(len(point.value) + 12 for point in one.points) / one.share):
            values = _values(series, room * series.share // shares, language)
            room, shares = max(room - len(values), 0), shares - series.share
            texts[id(series)] = "\n  ".join(filter(None, (*_figures(series), values)))
        parts = []
        for period in periods:
            ours = [series for series in found if series.period == period]
            lines = [texts[id(series)] for series in ours if id(series) in texts]
            if left_out := [series.title for series in ours if id(series) not in texts]:
                lines.append(_("Not shown: %(fields)s.") % {"fields": shorten(", ".join(left_out), LONGEST_VALUE)})
            parts.append("\n".join([_heading(period, reading.day, language), *(lines or [_("No values.")])]))
    return "\n\n".join(parts)


def _series_in(period: Days, asked: Asked, reading: Reading) -> list[_Series]:
    values: dict[tuple[UUID | None, UUID | None], dict[date, str]] = {}
    for slot, fact in reading.sheet.items():
        if slot.day:
            values.setdefault((slot.subject, slot.field), {})[slot.day] = fact.value
    terms = {*terms_of(asked.text)} - GENERIC_TERMS
    subjects = sorted(
        {subject for subject, _field in values}, key=lambda one: reading.layout.names.get(one, "") if one else ""
    )
    found = []
    for subject in subjects:
        name = reading.layout.names.get(subject, "?") if subject else ""
        is_theirs = subject is None or subject in asked.speakers or bool(terms & {*terms_of(name)})
        for column in (column for column in reading.layout.columns if column.daily):
            is_named = bool(terms & {*terms_of(f"{column.label} {column.hint}")})
            series = _series(period, column, name, values.get((subject, column.id), {}), is_named, is_theirs)
            found += [series] if series.points or (is_named and is_theirs) else []
    return found


def _series(
    period: Days, column: Column, name: str, values: dict[date, str], is_named: bool, is_theirs: bool
) -> _Series:
    reader = NumberReader(column.label, column.hint, values.values())
    every = [Point(day, value, reader.read(value)) for day, value in sorted(values.items())]
    points = [point for point in every if period.first <= point.day <= period.last]
    numeric = is_numeric([point.value for point in points], [point.number for point in points])
    title = f"[{name}] {column.label}" if name else column.label
    return _Series(period, title, column.summed, reader.unit_name, points, numeric, is_named, is_theirs)


def _heading(period: Days, today: date, language: str) -> str:
    first, last = (day_in_words(day, language) for day in (period.first, period.last))
    if period.first == period.last:
        return first
    heading = _("%(first)s to %(last)s; days: %(days)d") % {"first": first, "last": last, "days": _length(period)}
    unfinished = _("the last is today, which is not over")
    return f"{heading} ({unfinished})" if period.last == today else heading


def _length(period: Days) -> int:
    return (period.last - period.first).days + 1


def _figures(series: _Series) -> list[str]:
    title = f"{series.title} ({series.unit})" if series.unit and series.is_numeric else series.title
    counts = {"filled": len(series.points), "empty": _length(series.period) - len(series.points)}
    lines = [f"{title}: " + _("days with a value %(filled)d, days with none %(empty)d") % counts]
    if not (series.is_numeric and len(series.points) > 1 and (figures := figures_of(series.points))):
        return lines
    days = {"least": figures.least, "most": figures.most, "first": figures.first, "last": figures.last}
    extremes = {name: f"{_plain(figures.numbers[day])} ({day})" for name, day in days.items()}
    lines += [
        _sums(figures, summed=series.summed),
        _("least %(least)s; most %(most)s; first %(first)s; last %(last)s") % extremes,
    ]
    if not series.summed:
        lines[-1] += "; " + _("change %(change)s") % {"change": "+" * (figures.change > 0) + _plain(figures.change)}
    if uncounted := [point for point in series.points if point.number is None]:
        some = "; ".join(f"{point.day}: {shorten(point.value, 40)}" for point in uncounted[-UNCOUNTED_SHOWN:])
        sentence = _("values that these figures leave out, being no number in this unit: %(count)d (%(some)s)")
        lines.append(sentence % {"count": len(uncounted), "some": some})
    return lines


def _sums(figures: Figures, *, summed: bool) -> str:
    mark = MARK * figures.estimated
    mean = _("mean %(mean)s") % {"mean": mark + _plain(round(figures.mean, 2))}
    return _("total %(total)s") % {"total": mark + _plain(figures.total)} + f"; {mean}" if summed else mean


def _values(series: _Series, room: int, language: str) -> str:
    """Lists every day's value if all fit in `room`; otherwise the latest monthly figures or days that fit."""
    is_short = _length(series.period) <= 14  # In a short period, people ask about days by their weekday.
    days = [
        f"{day_in_words(point.day, language) if is_short else point.day}: {shorten(point.value, LONGEST_VALUE)}"
        for point in series.points
    ]
    if len(whole := "\n  ".join(days)) <= room:
        return whole
    months = by_month(series.points) if series.is_numeric else {}
    by_months = [f"{month}: {_sums(figures, summed=series.summed)}" for month, figures in months.items()]
    lines, kept = by_months if len(months) > 2 else days, list[str]()
    while lines and (room := room - len(lines[-1]) - 3) >= 0:
        kept.insert(0, lines.pop())
    return "\n  ".join([*([_("(earlier ones are not listed)")] if lines and kept else []), *kept]) or _("(not listed)")


def _plain(number: float) -> str:
    """Formats a number without thousands separators, which a model could misread."""
    return f"{number + 0:.3f}".rstrip("0").rstrip(".")
