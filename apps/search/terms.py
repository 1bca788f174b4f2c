"""Text as the terms that it is searched by, so that «щенку» finds «щенок» and "go" finds "went"."""

import functools
import re
import unicodedata
import zlib
from collections.abc import Iterable
from typing import Any
from uuid import UUID

import snowballstemmer

LONGEST_WORD = 40

_WORD = re.compile(r"[^\W_]+")
_CYRILLIC = re.compile("[а-я]+")
_NEGATION = re.compile(r"\b\w+n['’]t\b")  # Removed first, or "won't" would match "win".
_STRESS = {0x301: None, 0xAD: None, ord("ё"): "е"}  # A stress mark and a soft hyphen are not part of a word.
_FUNCTION_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can could d did do does
doing during each for from had has have having he her here hers him his how i if in into is it its just ll m me might
more most must my no nor not of oh ok okay on once only or other our out over please re s shall she should so some such
t than thanks that the their them then there these they this those through to too until up us ve very was we were what
when where which while who whom whose why will with would yes you your
а без бы быть в ваш ведь весь во вот все вы где да даже для до его ее если есть еще же за зачем здесь и из или их к как
какой ко когда который кто куда ли мой мы на над наш не нет ни но ну о об обо ок он она они оно от очень по под
пожалуйста почему при про с свой себя со спасибо так такой там твой то тоже только тот тут ты у уж уже чем что чтобы это
этот я
"""
# The forms of English words that no stemmer reaches, each after its plain form. Those that are words of their own,
# such as "left" and "rose", are left out.
_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children
choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen
feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten get:got,gotten
give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept know:knew,known
lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid person:people
ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent sing:sang,sung sit:sat sleep:slept speak:spoke,spoken
spend:spent stand:stood steal:stole,stolen swim:swam,swum take:took,taken teach:taught tell:told think:thought
throw:threw,thrown tooth:teeth understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
write:wrote,written
"""
_SKIPPED = frozenset(_FUNCTION_WORDS.split())
_PLAIN = {form: line.split(":")[0] for line in _IRREGULAR.split() for form in line.split(":")[1].split(",")}


def terms_of(text: str) -> list[str]:
    """The text's terms in order and with repeats, without stop words."""
    plain = _NEGATION.sub(" ", unicodedata.normalize("NFKC", text).casefold().translate(_STRESS))
    return [term for word in _WORD.findall(plain) if (term := _term(word[:LONGEST_WORD]))]


def keys_of(terms: Iterable[str], scope: UUID) -> list[int]:
    """Hashes terms for the index, salted by chat or bot so that a lookup does not scan other tenants' entries."""
    salt = zlib.crc32(scope.bytes)
    return [zlib.crc32(term.encode(), salt) - 2**31 for term in terms]


@functools.lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    if word in _SKIPPED:
        return ""
    # A stemmer keeps state while it works, so threads cannot share one.
    if _CYRILLIC.fullmatch(word):
        # The dictionary handles forms whose stem changes; stemming its result evens out its wrong guesses.
        lemma = dictionary().parse(word)[0].normal_form.replace("ё", "е")
        return "" if lemma in _SKIPPED else str(snowballstemmer.stemmer("russian").stemWord(lemma))
    return str(snowballstemmer.stemmer("english").stemWord(_PLAIN.get(word, word))) if word.isascii() else word


@functools.cache
def dictionary() -> Any:
    import pymorphy3  # Imported late: it takes 27 MB, and only Russian text needs it.

    return pymorphy3.MorphAnalyzer()
