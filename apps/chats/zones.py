"""Reading a time zone as people name it: Europe/Berlin, Berlin, Germany, «Москва», UTC+3, «МСК+2»."""

import functools
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apps.bots.validators import time_zones
from apps.core.text import fold_case

MOSCOW_HOURS = 3

_OFFSET = re.compile(r"(utc|gmt|мск|msk)? ?([+-]) ?([0-9]{1,2})(?:[:.]?([0-9]{2}))?")
_FIXED = re.compile(r"Etc/GMT([+-])([0-9]+)")
# By minutes from UTC. IANA has no fixed zones for fractional offsets, but these places have no daylight saving.
_BETWEEN_HOURS = {-570: "Pacific/Marquesas", 210: "Asia/Tehran", 270: "Asia/Kabul", 330: "Asia/Kolkata"}
_BETWEEN_HOURS |= {345: "Asia/Kathmandu", 390: "Asia/Yangon", 525: "Australia/Eucla", 570: "Australia/Darwin"}
# Large cities without a zone of their own, and abbreviations: people say EST all year, but IANA's EST has no summer.
_ALIASES = {
    "Europe/Moscow": "мск, msk, санкт петербург, петербург, питер, спб, saint petersburg, st petersburg, казань, "
    "kazan, нижний новгород, краснодар, сочи, ростов на дону, воронеж",
    "Asia/Yekaterinburg": "челябинск, уфа, пермь, тюмень",
    "Asia/Almaty": "астана, astana, алма ата",
    "Europe/Berlin": "munich, hamburg, frankfurt, мюнхен",
    "Europe/London": "uk, england, англия",
    "Europe/Kyiv": "ukraine, украина",
    "Europe/Zurich": "bern, geneva, берн, женева",
    "Europe/Istanbul": "ankara, turkey, анкара",
    "Europe/Madrid": "barcelona, барселона",
    "Asia/Dubai": "abu dhabi, uae, абу даби, оаэ",
    "Asia/Karachi": "islamabad, исламабад",
    "Asia/Ho_Chi_Minh": "hanoi, ханой",
    "Africa/Johannesburg": "pretoria, cape town, претория",
    "Pacific/Auckland": "wellington, веллингтон",
    "America/Sao_Paulo": "brasilia, rio de janeiro, бразилиа",
    "America/Toronto": "ottawa, оттава",
    "Europe/Rome": "milan, милан",
    "Asia/Jerusalem": "тель авив",
    "Asia/Kolkata": "delhi, new delhi, mumbai, bangalore, дели",
    "Asia/Shanghai": "beijing, china, пекин, китай",
    "America/New_York": "est, edt, et, nyc, washington, washington dc, boston, miami, atlanta, вашингтон",
    "America/Chicago": "cst, cdt, ct, dallas, houston, austin",
    "America/Denver": "mst, mdt, mt",
    "America/Los_Angeles": "pst, pdt, pt, san francisco, seattle, сан франциско",
}
_NAMED_WITH_A_REGION = ("united states", "canada", "australia")


def find_zone(words: str) -> str | None:
    """The IANA name of the zone that `words` describe, or None."""
    words = " ".join(words[:100].casefold().replace("−", "-").replace("–", "-").split()).rstrip(".")
    if not (offset := _OFFSET.fullmatch(words)):
        place, _, within = words.removesuffix(" time").partition(",")
        return _of_a_place(_plain(place), _plain(within))
    base, sign, hours, minutes = offset.groups()
    ahead = int(f"{sign}1") * (60 * int(hours) + int(minutes or 0)) + 60 * MOSCOW_HOURS * (base in ("мск", "msk"))
    if int(minutes or 0) >= 60:
        return None
    name = _BETWEEN_HOURS.get(ahead) if ahead % 60 else f"Etc/GMT{-ahead // 60:+}" if ahead else "UTC"
    return name if name in time_zones() else None


def zone_label(zone: ZoneInfo | str) -> str:
    """The zone's name for display. IANA's fixed zones have inverted signs: Etc/GMT-3 is UTC+3."""
    fixed = _FIXED.fullmatch(str(zone))
    return f"UTC{'+' if fixed[1] == '-' else '-'}{fixed[2]}" if fixed else str(zone)


def _of_a_place(place: str, within: str) -> str | None:
    """The zone of a city or country, unless `within` contradicts it: "London, Ontario" is not Europe/London."""
    zone = _by_name().get(place) or _common_zone(_countries().get(place, []))
    if not (zone and within) or zone == _by_name().get(within):
        return zone
    if within in _countries():
        return zone if zone in _countries()[within] else None
    return zone if any(zone in _countries()[name] for name in _NAMED_WITH_A_REGION) else None


def _common_zone(zones: list[str]) -> str | None:
    """The first of the zones if they all have the same UTC offsets in winter and in summer, or else None."""
    seasons = [datetime(datetime.now(UTC).year, month, 1, tzinfo=UTC) for month in (1, 7)]
    clocks = {tuple(moment.astimezone(ZoneInfo(zone)).utcoffset() for moment in seasons) for zone in zones}
    return zones[0] if len(clocks) == 1 else None


@functools.cache
def _countries() -> dict[str, list[str]]:
    """Each country's zones, keyed by the country's English and Russian names."""
    from babel.core import Locale, get_global

    known, zones = set(time_zones()), get_global("territory_zones")
    names = (pair for language in ("en", "ru") for pair in Locale(language).territories.items())
    return {_plain(name): sorted(known.intersection(zones.get(code, ()))) for code, name in names}


def _plain(name: str) -> str:
    return " ".join(re.sub(r"[_-](?![0-9])", " ", fold_case(name)).split())


@functools.cache
def _by_name() -> dict[str, str]:
    from babel import Locale  # Imported late, because few processes ever need Babel's data.

    known, found = set(time_zones()), dict[str, str]()
    for name, words in Locale("ru").time_zones.items():
        if name in known and (city := words.get("city")):
            found[_plain(city)] = name
    # Where two zones end in the same city, the one under a continent is the current name, so it is sorted last.
    for name in sorted(known, key=lambda name: (name.startswith(("Europe/", "America/", "Asia/")), name)):
        found[_plain(name.rpartition("/")[2])] = name
    aliases = {words: name for name, listed in _ALIASES.items() for words in listed.split(", ")}
    return found | {_plain(name): name for name in known} | aliases
