"""One key for a word however it is spelled: «Юлия», "Yuliya" and "Julia"; «Петрову» and "Petrov"."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from typing import Any

from apps.cards.naming.given_names import FAMILIES, RELATIONS
from apps.core.text import fold_case
from apps.search.terms import dictionary, terms_of

Keys = frozenset[str]

LONGEST_WORD = 40

_WORD = re.compile(r"(?<![\w.])@\w{3,}|[^\W_]\w*")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_RUSSIAN = re.compile("[а-я]+")
_SOUNDS = "a b v g d e zh z i i k l m n o p r s t u f h ts ch sh sh - i - e iu ia i i e"
_LATIN = str.maketrans(
    dict(zip("абвгдежзийклмнопрстуфхцчшщъыьэюяіїє", (one.strip("-") for one in _SOUNDS.split()), strict=True))
)
_FOLDS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        *(("shch|sch", "sh"), ("tch", "ch"), ("kh", "h"), ("ph", "f"), ("x", "ks"), ("w", "v"), ("ck|q", "k")),
        *(("tz", "ts"), ("y", "i"), ("ou", "u"), ("(?<=[oe])ff$", "v"), ("i+e|oe|(?<=[^aeiou])io", "e")),
        (r"([a-z])\1+", r"\1"),
    )
]
_SURNAME = re.compile(r"..(?:[oe]va?|ina?|ski|skaia|[ae]nko|i?[cn]h?uk|ian|dze|shvili|s[oe]n|man)$")
# For names that the dictionary lacks: each nominative ending, and its endings in the other cases.
_ENDINGS = {
    "": "а у е ом ем ым",
    "а": "ы и у е ой ей",
    "я": "и ю е ей",
    "й": "я ю е ем",
    "ь": "я ю е и ем",
    "ий": "ого ому им ом",
    "ая": "ой ую",
}
_FILLER = frozenset(terms_of("project проект topic тема"))


def words_in(text: str) -> list[str]:
    """The text's words as they were typed. A username keeps its @."""
    return [word[:LONGEST_WORD] for word in _WORD.findall(_POSSESSIVE.sub("", unicodedata.normalize("NFKC", text)))]


@functools.lru_cache(maxsize=50_000)
def in_latin(text: str) -> str:
    return text.lower().replace("ё", "е").translate(_LATIN)


def spellings(word: str) -> Keys:
    """The word's keys in Latin letters. There are several where a Latin letter stands for several Russian ones."""
    if word.startswith("@"):
        return frozenset([word.casefold()])
    latin = unicodedata.normalize("NFKD", fold_case(word).translate(_LATIN))
    latin = "".join(letter for letter in latin if not unicodedata.combining(letter))
    ways = itertools.product(("k", "ts"), ("i", "zh", "dzh"))
    return frozenset(_folded(re.sub("(?<!s)c(?![hk])|(?<=s)c(?!h)", c, latin).replace("j", j)) for c, j in ways)


@functools.lru_cache(maxsize=20_000)
def given_keys(word: str) -> Keys:
    """The keys of the first names of which the word is a form. Empty if it is not a known first name."""
    if names := frozenset(name for key in spellings(word) for name in _families().get(key, ())):
        return names
    return spellings(word) if "Name" in _likeliest(word) else frozenset()


@functools.lru_cache(maxsize=20_000)
def is_surname(word: str) -> bool:
    return "Surn" in _likeliest(word) or any(_SURNAME.search(key) for key in spellings(word))


def is_patronymic(word: str) -> bool:
    return any(re.search("(?:[oe]vich|[oe]vna|ichna)$", key) for key in spellings(word))


def is_relation(word: str) -> bool:
    return fold_case(word) in _RELATIONS


@functools.lru_cache(maxsize=20_000)
def is_common_word(word: str) -> bool:
    """Whether the Russian dictionary knows the word as something other than a person's name."""
    return bool(_parses(word)) and dictionary().word_is_known(fold_case(word)) and not _likeliest(word) & _OF_PEOPLE


def nominative(words: list[str]) -> list[str]:
    """Put a name in the nominative. Its words must agree, which tells «Ивана Петрова» from «Анна Петрова»."""
    readings = [[one for one in _parses(word) if _may_name(one) and "sing" in one.tag] for word in words]
    for case, gender in itertools.product(("nomn", "gent", "datv", "accs", "ablt", "loct"), ("masc", "femn")):
        chosen = [next((one for one in some if _is_in(one, case, gender)), None) for some in readings]
        if all(one or not some for one, some in zip(chosen, readings, strict=True)):
            return [_subject_form(one) if one else word for one, word in zip(chosen, words, strict=True)]
    return words


@functools.lru_cache(maxsize=50_000)
def readings_of(word: str) -> Keys:
    """The keys of every name of which a word in a message may be a form."""
    word = fold_case(word)
    forms = {word, *(_subject_form(one) for one in _parses(word) if one.tag.POS in ("NOUN", "ADJF"))}
    if _parses(word) and not is_common_word(word):
        for ending, others in _ENDINGS.items():
            stems = (word.removesuffix(other) for other in others.split() if word.endswith(other))
            forms |= {stem + ending for stem in stems if len(stem) > 2}
    keys = {key for form in forms for key in spellings(form)}
    return frozenset(keys | {name for key in keys for name in _families().get(key, ())})


@functools.lru_cache(maxsize=20_000)
def stems_of(text: str) -> Keys:
    """The stems of a title or a short value, in Latin letters: «Ромашке» and "Romashka" give the same."""
    terms = set(terms_of(text))
    return frozenset(re.sub("(?<=...)[aeiou]+$", "", min(spellings(term))) for term in terms - _FILLER or terms)


_OF_PEOPLE = frozenset({"Name", "Surn", "Patr"})
_RELATIONS = frozenset(RELATIONS.split())


def _folded(latin: str) -> str:
    for pattern, simpler in _FOLDS:
        latin = pattern.sub(simpler, latin)
    return latin


@functools.cache
def _families() -> dict[str, set[str]]:
    found = defaultdict[str, set[str]](set)
    for forms in map(str.split, FAMILIES.strip().splitlines()):
        for form in forms:
            for key in spellings(form):
                found[key].add(min(spellings(forms[0])))
    return dict(found)


@functools.lru_cache(maxsize=2000)
def _parses(word: str) -> list[Any]:
    return list(dictionary().parse(fold_case(word))) if _RUSSIAN.fullmatch(fold_case(word)) else []


def _likeliest(word: str) -> frozenset[str]:
    return next((frozenset(one.tag.grammemes) for one in _parses(word)), frozenset())


def _may_name(parse: Any) -> bool:
    """Whether a parse can be part of a name. The dictionary takes surnames like «Соколовский» for adjectives."""
    return bool(parse.tag.grammemes & _OF_PEOPLE or parse.normal_form.endswith(("ский", "цкий")))


def _is_in(parse: Any, case: str, gender: str) -> bool:
    return bool(case in parse.tag and (gender in parse.tag or "ms-f" in parse.tag))


def _subject_form(parse: Any) -> str:
    return str((parse.inflect({"nomn", "sing"}) or parse).word)
