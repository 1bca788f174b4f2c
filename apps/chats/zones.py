"""Reading a time zone as people name it: Europe/Berlin, Berlin, «Москва», UTC+3, «МСК+2»."""

import functools
import re
from zoneinfo import ZoneInfo

from apps.bots.validators import time_zones

MOSCOW_HOURS = 3

_OFFSET = re.compile(r"(utc|gmt|мск|msk)? ?([+-]) ?([0-9]{1,2})(?:[:.]?([0-9]{2}))?")
_FIXED = re.compile(r"Etc/GMT([+-])([0-9]+)")
# By minutes from UTC. The database has no fixed zones between the hours, but these keep no daylight saving.
_BETWEEN_HOURS = {-570: "Pacific/Marquesas", 210: "Asia/Tehran", 270: "Asia/Kabul", 330: "Asia/Kolkata"}
_BETWEEN_HOURS |= {345: "Asia/Kathmandu", 390: "Asia/Yangon", 525: "Australia/Eucla", 570: "Australia/Darwin"}
_ALSO_MOSCOW = ("мск", "msk", "санкт петербург", "петербург", "питер", "спб", "saint petersburg")


def find_zone(words: str) -> str | None:
    """The zone's name in the IANA database."""
    words = " ".join(words[:100].casefold().replace("−", "-").replace("–", "-").split()).rstrip(".")
    if not (offset := _OFFSET.fullmatch(words)):
        return _by_name().get(_plain(words))
    base, sign, hours, minutes = offset.groups()
    ahead = int(f"{sign}1") * (60 * int(hours) + int(minutes or 0)) + 60 * MOSCOW_HOURS * (base in ("мск", "msk"))
    if int(minutes or 0) >= 60:
        return None
    name = _BETWEEN_HOURS.get(ahead) if ahead % 60 else f"Etc/GMT{-ahead // 60:+}" if ahead else "UTC"
    return name if name in time_zones() else None


def zone_label(zone: ZoneInfo | str) -> str:
    """The database's fixed zones have their signs the wrong way round: Etc/GMT-3 is UTC+3."""
    fixed = _FIXED.fullmatch(str(zone))
    return f"UTC{'+' if fixed[1] == '-' else '-'}{fixed[2]}" if fixed else str(zone)


def _plain(name: str) -> str:
    return " ".join(re.sub(r"[_-](?![0-9])", " ", name.casefold().replace("ё", "е")).split())


@functools.cache
def _by_name() -> dict[str, str]:
    from babel import Locale  # Only here: few processes ever need its tables.

    known, found = set(time_zones()), dict.fromkeys(_ALSO_MOSCOW, "Europe/Moscow")
    for name, words in Locale("ru").time_zones.items():
        if name in known and (city := words.get("city")):
            found[_plain(city)] = name
    # Where two zones end in one city, the one under a continent is the current name.
    for name in sorted(known, key=lambda name: (name.startswith(("Europe/", "America/", "Asia/")), name)):
        found[_plain(name.rpartition("/")[2])] = name
    return found | {_plain(name): name for name in known}
