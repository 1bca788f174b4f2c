import calendar
import itertools
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.bots.validators import time_zones
from apps.chats.zones import find_zone, zone_label
from apps.schedules.timing import WEEKDAYS, Timing, exists_in

DAY = timedelta(days=1)
# Clocks here change at midnight, by half an hour, by two hours, or around Ramadan.
AWKWARD = ["America/Santiago", "America/Havana", "America/Nuuk", "Australia/Lord_Howe", "Antarctica/Troll"]
AWKWARD += ["Africa/Casablanca", "Africa/Cairo", "Europe/Berlin", "Pacific/Chatham", "Pacific/Kiritimati"]

zones = (st.sampled_from(AWKWARD) | st.sampled_from(time_zones())).map(ZoneInfo)
moments = st.datetimes(datetime(2024, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
times = st.builds(time, st.sampled_from([0, 1, 2, 3, 23]) | st.integers(0, 23), st.sampled_from([0, 15, 30, 59]))
by_the_clock = st.one_of(
    st.builds(Timing, st.just("daily"), time=times),
    st.builds(
        Timing, st.just("weekly"), time=times, weekdays=st.sets(st.sampled_from(WEEKDAYS), min_size=1).map(tuple)
    ),
    st.builds(Timing, st.just("monthly"), time=times, day=st.integers(28, 31) | st.integers(1, 31)),
)
yearly = st.builds(
    lambda at, day: Timing("yearly", time=at, day=day.day, month=day.month),
    times,
    st.sampled_from([date(2028, 2, 29), date(2028, 12, 31)]) | st.dates(),
)
intervals = st.builds(Timing, st.just("interval"), at=moments, minutes=st.integers(15, 100_000))
thorough = settings(max_examples=300, deadline=None, derandomize=True)


def occurrences(timing, moment, zone):
    while moment := timing.next_after(moment, zone):
        yield moment


def is_wanted(timing, day):
    if timing.repeat in ("monthly", "yearly"):
        return day.day == timing.day or (day.day == calendar.monthrange(day.year, day.month)[1] < timing.day)
    return timing.repeat == "daily" or f"{day:%a}".lower() in timing.weekdays


@thorough
@given(by_the_clock, moments, zones)
def test_a_year_has_each_wanted_local_day_once_at_the_wanted_time(timing, start, zone):
    found = list(itertools.takewhile(lambda at: at < start + 370 * DAY, occurrences(timing, start, zone)))
    days = [timing.day_of(at, zone) for at in found]
    assert days == [day for n in range((days[-1] - days[0]).days + 1) if is_wanted(timing, day := days[0] + n * DAY)]
    assert found[0] - start < 32 * DAY
    for at, day in zip(found, days, strict=True):
        wanted, shown = datetime.combine(day, timing.time), at.astimezone(zone)
        late = shown.replace(tzinfo=None) - wanted
        assert (late, shown.fold) == (timedelta(), 0) if exists_in(wanted, zone) else timedelta() < late <= DAY / 12


@thorough
@given(yearly, moments, zones)
def test_yearly_comes_once_in_each_year_on_its_day(timing, start, zone):
    found = list(itertools.islice(occurrences(timing, start, zone), 5))
    days = [timing.day_of(at, zone) for at in found]
    assert found[0] - start < 367 * DAY
    assert [(day.year, day.month) for day in days] == [(days[0].year + n, timing.month) for n in range(5)]
    assert all(is_wanted(timing, day) for day in days)


@thorough
@given(by_the_clock | yearly | intervals, moments, zones, st.floats(0, 0.999))
def test_asking_from_anywhere_before_an_occurrence_gives_that_one(timing, start, zone, part):
    coming = timing.next_after(start, zone)
    assert start < coming == timing.next_after((start + (coming - start) * part).astimezone(zone), zone)


@thorough
@given(intervals, moments, zones)
def test_interval_keeps_its_gap_whatever_the_clocks_do(timing, start, zone):
    first, second = itertools.islice(occurrences(timing, start, zone), 2)
    gap = timedelta(minutes=timing.minutes)
    assert (second - first, (first - timing.at) % gap) == (gap, timedelta())


@thorough
@given(by_the_clock, moments, zones, zones)
def test_moving_to_another_zone_never_repeats_a_day(timing, start, old, new):
    sent = timing.next_after(start, old)
    done = timing.day_of(sent, old)
    assert timing.day_of(timing.next_after(sent, new, done=done), new) > done


@given(moments, moments, zones)
def test_one_off_comes_once(at, start, zone):
    assert list(occurrences(Timing(at=at), start, zone)) == [at] * (at > start)


@pytest.mark.parametrize(
    ("timing", "start", "expected"),
    [
        (Timing("daily", time=time(2, 30)), "2027-03-27", ["03-27 01:30", "03-28 01:30", "03-29 00:30"]),
        (Timing("daily", time=time(2, 30)), "2027-10-30", ["10-30 00:30", "10-31 00:30", "11-01 01:30"]),
        (Timing("monthly", time=time(9), day=31), "2028-01-01", ["01-31 08:00", "02-29 08:00", "03-31 07:00"]),
    ],
)
def test_known_days_in_berlin(timing, start, expected):
    found = occurrences(timing, datetime.combine(date.fromisoformat(start), time(), UTC), ZoneInfo("Europe/Berlin"))
    assert [f"{at:%m-%d %H:%M}" for at in itertools.islice(found, 3)] == expected


@pytest.mark.parametrize(
    ("words", "label"),
    {
        **{"europe/berlin": "Europe/Berlin", " New York ": "America/New_York", "Istanbul": "Europe/Istanbul"},
        **{"Москва": "Europe/Moscow", "нью-йорк": "America/New_York", "Алматы": "Asia/Almaty", "Киев": "Europe/Kyiv"},
        **{"UTC+3": "UTC+3", "gmt −5": "UTC-5", "+03:00": "UTC+3", "МСК+2": "UTC+5", "utc": "UTC", "UTC+0": "UTC"},
        **{"+5:30": "Asia/Kolkata", "Etc/GMT-3": "UTC+3", "Санкт-Петербург": "Europe/Moscow"},
        **{"Казань, Россия": "Europe/Moscow", "EST": "America/New_York", "San Francisco": "America/Los_Angeles"},
        **{"Germany": "Europe/Berlin", "Япония": "Asia/Tokyo", "Moscow time": "Europe/Moscow", "Bern": "Europe/Zurich"},
        **{"London, UK": "Europe/London", "Paris, France": "Europe/Paris", "Austin, Texas": "America/Chicago"},
        **dict.fromkeys(["London, Ontario", "Paris, Canada", "Russia", "Africa"]),
        **dict.fromkeys(["Mars/Olympus", "UTC+15", "+3:60", "+1:10", "../../etc/passwd", "", "localtime", "3"]),
    }.items(),
)
def test_zone_is_found_as_people_name_it(words, label):
    assert ((zone := find_zone(words)) and zone_label(zone)) == label


def test_every_zone_is_found_by_its_name_and_its_label():
    moment = datetime(2027, 7, 1, tzinfo=UTC)
    for name in set(time_zones()) - {"EST", "MST"}:
        found = {ZoneInfo(find_zone(words)) for words in (name, zone_label(name))}
        assert {moment.astimezone(zone).utcoffset() for zone in found} == {
            moment.astimezone(ZoneInfo(name)).utcoffset()
        }
