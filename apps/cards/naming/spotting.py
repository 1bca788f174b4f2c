"""Finding names in a text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from apps.cards.naming import spelling
from apps.cards.naming.identity import Identity
from apps.cards.naming.spelling import Keys
from apps.search.terms import terms_of

Who = TypeVar("Who")


@dataclass(frozen=True)
class _Word:
    typed: str
    readings: Keys
    stems: Keys


class Text:
    def __init__(self, text: str) -> None:
        # "will" is a name only with a capital.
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
        """Which of its words name this one."""
        phrases = [*identity.titles, *(other.split() for other in identity.others)]
        whole = [key for phrase in phrases if all(key in self._places for key in phrase) for key in phrase]
        words = identity.usernames | identity.lasts | identity.nicknames
        places = {place for key in (*whole, *words) for place in self._places.get(key, ())}
        firsts = {place for key in identity.firsts for place in self._places.get(key, ())}
        return frozenset(place for place in places | firsts if not self._is_a_namesake(place, identity))

    def named_among(self, identities: Mapping[Who, Identity]) -> list[Who]:
        """The fullest match first. "Sasha Petrov" does not also name every other Sasha."""
        places = {who: found for who, identity in identities.items() if (found := self.places_of(identity))}
        distinct = set(places.values())
        best = [who for who, found in places.items() if not any(found < other for other in distinct)]
        return sorted(best, key=lambda who: (-len(places[who]), bool(identities[who].titles)))

    def _is_a_namesake(self, place: int, identity: Identity) -> bool:
        """Whether the word is half of somebody else's full name."""
        word, before, after = self._words[place], self._words[max(place - 1, 0) : place], self._words[place + 1 :][:1]
        if word.readings & identity.firsts and identity.lasts:
            return any(
                one.typed.istitle()
                and not (one.readings & identity.keys or spelling.given_keys(one.typed))
                and not (spelling.is_patronymic(one.typed) or spelling.is_common_word(one.typed))
                and spelling.is_surname(one.typed)
                for one in after
            )
        if word.readings & identity.lasts and identity.firsts:
            firsts = [one for one in before if one.typed.istitle() and spelling.given_keys(one.typed)]
            return any(not one.readings & identity.keys for one in firsts)
        return False
