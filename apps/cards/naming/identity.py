"""Whether two sets of names mean the same person, project or topic."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import IntEnum

from apps.cards.naming import spelling
from apps.cards.naming.spelling import Keys
from apps.core.text import fold_case

MOST_WORDS = 4
EXPORTER = "me-"  # Prefixes the account of whoever made an export without ids. It conflicts with no real account.

_AFTERWORD = re.compile(r"(?<=\w)\W*[|(,/•·]")  # "Anna | Design studio"
_TITLES = frozenset({"mr", "dr", "prof"})
_GENERATIONS = {"jr": "jr", "мл": "jr", "младший": "jr", "sr": "sr", "ст": "sr", "старший": "sr"}
_LETTER = re.compile(r"\b[^\W\d_](?:[+#]+|\b(?!['’-]))")


class Likeness(IntEnum):
    DIFFERENT = 0
    DOUBTFUL = 1
    LIKELY = 2  # Enough to merge, unless another card is as likely.
    FULL = 3  # Both the first name and the surname match.
    CERTAIN = 4


@dataclass(frozen=True)
class Identity:
    accounts: Keys = frozenset()
    usernames: Keys = frozenset()
    firsts: Keys = frozenset()
    lasts: Keys = frozenset()
    nicknames: Keys = frozenset()
    # Words that may be a first name, surname or nickname, and phrases such as "Anna's brother".
    others: Keys = frozenset()
    titles: frozenset[Keys] = frozenset()  # The names of projects, topics and facts.
    # The parts below can rule a match out, but never make one.
    fathers: Keys = frozenset()
    initials: Keys = frozenset()
    marks: Keys = frozenset()  # Such as "Jr", or the letter of "Plan B".

    def __or__(self, other: "Identity") -> "Identity":
        return Identity(*(getattr(self, part.name) | getattr(other, part.name) for part in fields(self)))

    @functools.cached_property
    def telling_keys(self) -> Keys:
        """The keys that can decide a match: all but first names."""
        return self.accounts.union(self.usernames, self.lasts, self.nicknames, self.others, *self.titles)

    @functools.cached_property
    def keys(self) -> Keys:
        return self.telling_keys | self.firsts


def united(identities: Iterable[Identity]) -> Identity:
    """Combine identities, dropping ambiguous first names: «Саша» may be two names, until «Александр» says which."""
    whole, parts = Identity(), list(identities)
    for part in parts:
        is_vaguer = any(other.firsts and other.firsts < part.firsts for other in parts)
        whole |= replace(part, firsts=frozenset()) if is_vaguer else part
    return whole


def of_a_thing(title: str) -> Identity:
    stems = spelling.stems_of(title) or frozenset(spelling.words_in(title.casefold()))
    marks = frozenset(mark for mark in _LETTER.findall(title) if mark.isupper())
    return Identity(titles=frozenset([stems] if stems else []), marks=marks)


@functools.lru_cache(maxsize=5000)
def of_a_person(name: str, *, is_alias: bool = False, is_profile: bool = False) -> Identity:
    usernames = frozenset(word.casefold() for word in spelling.words_in(name) if word.startswith("@"))
    bare = (word[1:] for word in usernames if not spelling.given_keys(word[1:]))
    words = spelling.words_in(name := _AFTERWORD.split(name)[0])
    words = [word for word in words if word[0] != "@" and word.casefold() not in _TITLES]
    marks = frozenset(_GENERATIONS[word.casefold()] for word in words[1:] if word.casefold() in _GENERATIONS)
    letters = [word for word in words if len(word) == 1 and word.isalpha()]
    words = [word for word in words if word not in letters and word.casefold() not in _GENERATIONS][
        :MOST_WORDS
    ] or words[:1]
    around = Identity(usernames=usernames, nicknames=_spelled(bare), marks=marks)
    if any(map(spelling.is_relation, words)) or (not is_profile and _is_somebodys(name, words)):
        return around | Identity(others=frozenset([" ".join(sorted(min(spelling.spellings(one)) for one in words))]))
    words = words if is_profile else spelling.nominative(words)
    if len(words) == 1:
        one = _of_one_word(words[0], is_alias=is_alias, is_profile=is_profile)
        return around | one | Identity(initials=_spelled([] if one.firsts else letters[:1]))
    return around | _of_several_words(words) if words else around


def compare(one: Identity, other: Identity) -> Likeness:
    if one.titles or other.titles:
        if one.titles & other.titles:
            return Likeness.DIFFERENT if clash(one, other) else Likeness.LIKELY
        within = any(ours < theirs or theirs < ours for ours in one.titles for theirs in other.titles)
        return Likeness.DOUBTFUL if within else Likeness.DIFFERENT
    if one.accounts & other.accounts:
        return Likeness.CERTAIN
    if one.usernames & other.usernames:
        return Likeness.DOUBTFUL if _are_two_accounts(one, other) else Likeness.CERTAIN
    if _are_two_names(one, other):
        return Likeness.DIFFERENT
    telling = _tells(one, other) | _tells(other, one)
    if clash(one, other):
        return Likeness.DOUBTFUL if telling and one.firsts & other.firsts else Likeness.DIFFERENT
    if telling:
        return Likeness.FULL if one.firsts & other.firsts else Likeness.LIKELY
    shared = (one.firsts | one.others) & (other.firsts | other.others)
    return Likeness.DOUBTFUL if shared else Likeness.DIFFERENT


def clash(one: Identity, other: Identity) -> bool:
    """Whether any part of the two identities conflicts."""
    differ = _differ(one.usernames, other.usernames) or _differ(one.lasts, other.lasts)
    return differ or _are_two_names(one, other) or _are_two_accounts(one, other)


def _are_two_names(one: Identity, other: Identity) -> bool:
    ours, theirs = (frozenset(key[0] for key in who.firsts or who.initials if key) for who in (one, other))
    parts = ((one.firsts, other.firsts), (ours, theirs), (one.fathers, other.fathers), (one.marks, other.marks))
    return any(_differ(*pair) for pair in parts)


def _are_two_accounts(one: Identity, other: Identity) -> bool:
    return _differ(*(frozenset(key for key in who.accounts if not key.startswith(EXPORTER)) for who in (one, other)))


def _is_somebodys(name: str, words: list[str]) -> bool:
    """Whether the name describes somebody through another person, like "Anna's lawyer" or «водитель Анны»."""
    if len(words) > 1 and spelling.is_common_word(words[0]) and not spelling.given_keys(words[0]):
        return list(map(fold_case, words[1:])) != list(map(fold_case, spelling.nominative(words[1:])))
    return bool(re.search(r"\w['’]s\s+\w", name))


def _of_several_words(words: list[str]) -> Identity:
    first = next((word for word in words if spelling.given_keys(word)), words[0])
    rest = [word for word in words if word is not first]
    fathers = [word for word in rest if spelling.is_patronymic(word)]
    lasts = [word for word in rest if word not in fathers]
    lasts = [word for word in lasts if spelling.is_surname(word)] or lasts[-1:]  # The last word, to skip a middle name.
    if not lasts and not fold_case(rest[0]).endswith(("вна", "чна", "vna")) and spelling.is_surname(rest[-1]):
        lasts, fathers = rest[-1:], rest[:-1]  # A surname that looks like a patronymic, such as «Рабинович».
    firsts, others = spelling.given_keys(first) or spelling.spellings(first), _spelled([] if lasts else fathers)
    return Identity(firsts=firsts, lasts=_spelled(lasts), others=others, fathers=_spelled(fathers))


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
