"""Finding names in a text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from apps.cards.naming import spelling
from apps.cards.naming.identity import Identity
from apps.cards.naming.spelling import Keys
from apps.search.terms import terms_of

Who = TypeVar("Who")

_NAME_MIDWAY = re.compile(r"@\w+|(?<=[\w,] )[^\W\d_]{3,}")


@dataclass(frozen=True)
class _Word:
    typed: str
    readings: Keys
    stems: Keys


def names_somebody(text: str) -> bool:
    """Whether the text has a @username or a capitalised word in mid-sentence, known as a name or not."""
    return any(terms_of(word) for word in _NAME_MIDWAY.findall(text) if not word.islower() or word[0] == "@")


class Text:
    def __init__(self, text: str) -> None:
        # A stop word such as "will" counts as a name only when it is capitalised.
        words = (word for word in spelling.words_in(text) if terms_of(word) or (word.istitle() and len(word) > 2))
        self._words = [_Word(word, spelling.readings_of(word), spelling.stems_of(word)) for word in words]
        self._places: dict[str, set[int]] = {}
        for place, word in enumerate(self._words):
            for key in word.readings | word.stems:
                self._places.setdefault(key, set()).add(place)

    @property
    def keys(self) -> list[str]:
        return list(self._places)

    def places_of(self, identity: Identity) -> frozenset[int]:
        """The positions of the words that name this identity."""
        phrases = [*identity.titles, *(other.split() for other in identity.others)]
        whole = [key for phrase in phrases if all(key in self._places for key in phrase) for key in phrase]
        words = identity.usernames | identity.lasts | identity.nicknames
        places = {place for key in (*whole, *words) for place in self._places.get(key, ())}
        firsts = {place for key in identity.firsts for place in self._places.get(key, ())}
        return frozenset(place for place in places | firsts if not self._is_a_namesake(place, identity))

    def holds(self, name: Identity) -> bool:
        """Whether the text has the name. A full name needs both halves, since a model may have combined them itself."""
        halves = [Identity(firsts=name.firsts), Identity(lasts=name.lasts)] if name.firsts and name.lasts else [name]
        return all(map(self.places_of, halves))

    def named_among(self, identities: Mapping[Who, Identity]) -> list[Who]:
        """Those whom the text names, the fullest match first. "Sasha Petrov" does not also name every other Sasha."""
        wholes = {who: self.places_of(identity) for who, identity in identities.items()}
        taken = frozenset[int]().union(*wholes.values())
        places = {
            who: found for who in wholes if (found := wholes[who] or self._part_of_a_title(identities[who], taken))
        }
        distinct = set(places.values())
        best = [who for who, found in places.items() if not any(found < other for other in distinct)]
        return sorted(best, key=lambda who: (not wholes[who], -len(places[who]), bool(identities[who].titles)))

    def _part_of_a_title(self, identity: Identity, taken: frozenset[int]) -> frozenset[int]:
        """Match a shortened title, as "Orion" for "Orion mobile app": half of its words, or one capitalised word."""
        for title in identity.titles:
            said = [key for key in title if key in self._places]
            places = frozenset(place for key in said for place in self._places[key])
            if places - taken and (
                2 * len(said) >= len(title) or any(self._words[p].typed[0].isupper() for p in places)
            ):
                return places
        return frozenset()

    def _is_a_namesake(self, place: int, identity: Identity) -> bool:
        """Whether the word is half of somebody else's full name."""
        word, before, after = self._words[place], self._words[max(place - 1, 0) : place], self._words[place + 1 :][:1]
        if word.readings & identity.firsts and identity.lasts:
            others = (one for one in after if not (one.readings & identity.keys or spelling.is_patronymic(one.typed)))
            return any(_may_be_a_surname(one) for one in others)
        if word.readings & identity.lasts and identity.firsts:
            firsts = [one for one in before if one.typed.istitle() and spelling.given_keys(one.typed)]
            return any(not one.readings & identity.keys for one in firsts)
        return False


def _may_be_a_surname(word: _Word) -> bool:
    if spelling.given_keys(word.typed) or spelling.is_common_word(word.typed):
        return False
    looks_like_a_name = word.typed.istitle() and bool(terms_of(word.typed))
    return looks_like_a_name or (not word.typed.isascii() and spelling.is_surname(word.typed))
