"""One column of a table, read as numbers, dates or words."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property

from apps.core.text import fold_case, language_of, one_line, shorten
from apps.core.words import stems
from apps.search.terms import terms_of
from apps.tables.values import Number, bare, moment_in, number_in

TOLD = 8

_WORD = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+")
_SLASHED = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d{2}")


class Column:
    """Each different cell is parsed once. `guesses` says what had to be assumed about how values are written."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self.name, self.cells = name, cells
        self.guesses: list[str] = []

    @cached_property
    def distinct(self) -> Counter[str]:
        return Counter(filter(None, self.cells))

    def examples(self) -> str:
        return tally(self.distinct)

    @cached_property
    def numbers(self) -> dict[str, Number]:
        found = {cell: number for cell in self.distinct if (number := number_in(cell))}
        marks = {number.mark for number in found.values()} - {""}
        guessed: dict[str, str] = {}
        for cell, number in found.items():
            if number.doubt:
                if self._groups_thousands(number, marks):
                    found[cell] = number._replace(value=number.value.scaleb(3))
                if marks != {number.doubt} and (number.doubt, marks) != (",", {"."}):
                    guessed.setdefault(number.doubt, f"“{cell}” was read as {found[cell].value:f}")
        self.guesses += [f"In “{self.name}”, {guess}, and others like it likewise." for guess in guessed.values()]
        return found

    def _groups_thousands(self, number: Number, marks: set[str]) -> bool:
        """For "1,200" or "1.200". The other cells decide, or else the currency and the language."""
        if number.doubt in marks:
            return False
        is_russian = language_of(self.name) == "ru"
        if number.doubt == ",":
            return bool(marks) or number.unit in ("$", "£", "₽") or not is_russian
        return number.unit in ("€", "₽") or (bool(marks) and not is_russian)

    @cached_property
    def moments(self) -> dict[str, datetime]:
        slashed = [found for cell in self.distinct if (found := _SLASHED.match(cell))]
        day_first, month_first = (any(int(found[place]) > 12 for found in slashed) for place in (1, 2))
        if slashed and day_first == month_first:
            self.guesses.append(f"In “{self.name}”, dates such as {slashed[0].string} were read with the day first.")
        month_first &= not day_first
        return {cell: moment for cell in self.distinct if (moment := moment_in(cell, month_first=month_first))}

    @cached_property
    def holds_moments(self) -> bool:
        return self._mostly(moment_in)

    @cached_property
    def holds_numbers(self) -> bool:
        return self._mostly(number_in)

    def _mostly(self, read: Callable[[str], object]) -> bool:
        cells = list(self.distinct)
        sample = cells[:: len(cells) // 200 + 1]
        return 2 * sum(read(cell) is not None for cell in sample) >= max(len(sample), 1)

    def equal_to(self, text: str) -> set[str]:
        """The cells that are this text, in any case. If there are none, those that are it in another form."""
        if exact := {cell for cell in self.distinct if plain(text) in (plain(cell), plain(bare(cell)))}:
            return exact
        size = len(words_of(text))
        return {cell for cell in self._with_words(text) if len(words_of(bare(cell))) == size}

    def containing(self, text: str) -> set[str]:
        """The cells with all these words, in any form and order. If there are none, those with it inside a word."""
        return self._with_words(text) or {cell for cell in self.distinct if plain(text) in plain(cell)}

    def _with_words(self, text: str) -> set[str]:
        found = set(self.distinct) if words_of(text) else set()
        for word in words_of(text):
            keys = _keys(word)
            # Finding a word's dictionary form is slow, and forms seldom differ in their first letter.
            initials = {key[0] for key in keys}
            near = {one for cell in found for one in self._words[cell] if one[0] in initials}
            forms = {one for one in near if not keys.isdisjoint(_keys(one))}
            found = {cell for cell in found if not forms.isdisjoint(self._words[cell])}
        return found

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return {cell: words_of(cell) for cell in self.distinct}


def tally(cells: Counter[str]) -> str:
    """The commonest cells, each with its count."""
    parts = [
        f"“{shorten(cell, 60)}” ({count})" if cell else f"blank ({count})" for cell, count in cells.most_common(TOLD)
    ]
    return ", ".join(parts) + f", and {len(cells) - TOLD} more" * (len(cells) > TOLD)


def plain(text: str) -> str:
    return one_line(fold_case(text))


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold_case(text).replace(",", "."))


def _keys(word: str) -> set[str]:
    """The word itself is among them, since search has no term for one such as "no" or «нет»."""
    return {word, *terms_of(word), *stems(word)} if word.isalpha() and len(word) > 2 else {word}
