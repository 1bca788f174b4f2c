"""Whether two sets of names mean the same person, project or topic."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum

from apps.cards.naming import spelling
from apps.cards.naming.spelling import Keys

MOST_WORDS = 4
EXPORTER = "me-"  # Begins the account of whoever made an export without ids. They may have any real one.

_AFTERWORD = re.compile(r"(?<=\w)\W*[|(,/•·]")  # "Anna | Design studio"
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "prof"})


class Likeness(IntEnum):
    DIFFERENT = 0
    DOUBTFUL = 1
    LIKELY = 2  # Enough, unless somebody else is as likely.
    CERTAIN = 3


@dataclass(frozen=True)
class Identity:
    accounts: Keys = frozenset()
    usernames: Keys = frozenset()
    firsts: Keys = frozenset()
    lasts: Keys = frozenset()
    nicknames: Keys = frozenset()
    others: Keys = frozenset()  # What may be any of those three, and such names as "Anna's brother".
    titles: frozenset[Keys] = frozenset()  # Of anything but a person.

    def __or__(self, other: "Identity") -> "Identity":
        return Identity(*(getattr(self, part.name) | getattr(other, part.name) for part in fields(self)))

    @functools.cached_property
    def telling_keys(self) -> Keys:
        """Those that can settle a match, as a first name cannot."""
        return self.accounts.union(self.usernames, self.lasts, self.nicknames, self.others, *self.titles)

    @functools.cached_property
    def keys(self) -> Keys:
        return self.telling_keys | self.firsts


def united(identities: Iterable[Identity]) -> Identity:
    whole = Identity()
    for identity in identities:
        whole |= identity
    return whole


def of_a_thing(title: str) -> Identity:
    stems = spelling.stems_of(title) or frozenset(spelling.words_in(title.casefold()))
    return Identity(titles=frozenset([stems] if stems else []))


@functools.lru_cache(maxsize=5000)
def of_a_person(name: str, *, is_alias: bool = False, is_profile: bool = False) -> Identity:
    usernames = frozenset(word.casefold() for word in spelling.words_in(name) if word.startswith("@"))
    bare = (word[1:] for word in usernames if not spelling.given_keys(word[1:]))
    handles = Identity(usernames=usernames, nicknames=_spelled(bare))
    words = spelling.words_in(_AFTERWORD.split(name)[0])
    words = [word for word in words if word[0] != "@" and word.casefold() not in _TITLES]
    words = [word for word in words if len(word) > 1 or not word.isalpha()][:MOST_WORDS] or words[:1]
    if any(map(spelling.is_relation, words)):
        return handles | Identity(others=frozenset([" ".join(sorted(min(spelling.spellings(one)) for one in words))]))
    words = words if is_profile else spelling.nominative(words)
    if len(words) == 1:
        return handles | _of_one_word(words[0], is_alias=is_alias, is_profile=is_profile)
    if not words:
        return handles
    first = next((word for word in words if spelling.given_keys(word)), words[0])
    rest = [word for word in words if word is not first]
    lasts = [word for word in rest if not spelling.is_patronymic(word)]
    if not lasts and not spelling.plain(rest[0]).endswith(("вна", "чна", "vna")) and spelling.is_surname(rest[-1]):
        lasts = rest[-1:]  # Абрамович.
    firsts = spelling.given_keys(first) or spelling.spellings(first)
    return handles | Identity(firsts=firsts, lasts=_spelled(lasts), others=_spelled([] if lasts else rest))


def compare(one: Identity, other: Identity) -> Likeness:
    if one.titles or other.titles:
        if one.titles & other.titles:
            return Likeness.LIKELY
        within = any(ours < theirs or theirs < ours for ours in one.titles for theirs in other.titles)
        return Likeness.DOUBTFUL if within else Likeness.DIFFERENT
    if one.accounts & other.accounts:
        return Likeness.CERTAIN
    two_accounts = _differ(*(frozenset(a for a in who.accounts if not a.startswith(EXPORTER)) for who in (one, other)))
    if one.usernames & other.usernames:
        return Likeness.DOUBTFUL if two_accounts else Likeness.CERTAIN
    if _differ(one.firsts, other.firsts):
        return Likeness.DIFFERENT
    telling = _tells(one, other) | _tells(other, one)
    if two_accounts or _differ(one.usernames, other.usernames) or _differ(one.lasts, other.lasts):
        return Likeness.DOUBTFUL if telling and one.firsts & other.firsts else Likeness.DIFFERENT
    if telling:
        return Likeness.LIKELY
    shared = (one.firsts | one.others) & (other.firsts | other.others)
    return Likeness.DOUBTFUL if shared else Likeness.DIFFERENT


def _of_one_word(word: str, *, is_alias: bool, is_profile: bool) -> Identity:
    if given := spelling.given_keys(word):
        return Identity(firsts=given)
    keys = spelling.spellings(word)
    if is_alias or (is_profile and (spelling.is_common_word(word) or not word.isalpha())):
        return Identity(nicknames=keys)
    # "Jason" and "Martin" end as surnames do, so an ending alone proves little in Latin letters.
    is_russian = not word.isascii() or re.search("(?:[oe]va?|sk[iy]+|skaya|enko)$", word.casefold())
    return Identity(lasts=keys) if is_russian and spelling.is_surname(word) else Identity(others=keys)


def _tells(one: Identity, other: Identity) -> Keys:
    shared = (one.lasts | one.nicknames) & (other.lasts | other.nicknames | other.others)
    return shared - one.firsts - other.firsts


def _differ(ours: Keys, theirs: Keys) -> bool:
    return bool(ours and theirs and not ours & theirs)


def _spelled(words: Iterable[str]) -> Keys:
    return frozenset(key for word in words for key in spelling.spellings(word))
