"""Detects messages that are not worth sending to the model."""

import re

from apps.chats.models import Message
from apps.core.text import fold_case
from apps.search.terms import terms_of

FEWEST_TERMS = 3  # A message with this many terms counts as meaningful.

_WORD = re.compile(r"[^\W_]+")
_LINK = re.compile(r"https?://\S+|^/\w+(?:@\w+)?")
_LAUGHTER = re.compile(r"[ах]+|[хе]+|[хи]+|[ha]+|[he]+|lo+l|хм+|hm+|м+|m+|о+|o+h?")
_SMALL_TALK = """
ok okay k kk oki yes yeah yep yup no nope nah sure fine good great cool nice wow thanks thank thx ty you u hi hello hey
bye morning night evening see ya please pls welcome np right got it alright omg much very so too oh well
ок окей оке оки да ага угу нет неа не ну ладно хорошо отлично супер класс круто понял поняла понятно ясно спасибо спс
пасиб благодарю большое пожалуйста пж привет здравствуй здравствуйте пока доброе утро добрый день вечер доброй спокойной
ночи давай давайте норм ого вау ой эх ух лол конечно точно тоже тебе вам и а за что как дела
"""
_EMPTY_WORDS = frozenset(_SMALL_TALK.split())


def words_of(message: Message) -> list[str]:
    return _WORD.findall(fold_case(message.content))


def is_noise(message: Message) -> bool:
    """Whether the message is a sticker, bare numbers or a link, a command, small talk, or over the daily cap."""
    if message.attachment in ("sticker", "location", "dice") or message.over_cap:
        return True
    words = _WORD.findall(fold_case(_LINK.sub(" ", f"{message.description}\n{message.text}".strip())))
    return all(_is_empty(word) for word in words)


def is_meaningful(message: Message) -> bool:
    return len(terms_of(_LINK.sub(" ", message.content[:500]))) >= FEWEST_TERMS


def _is_empty(word: str) -> bool:
    return word in _EMPTY_WORDS or re.sub(r"(.)\1+", r"\1", word) in _EMPTY_WORDS or bool(_LAUGHTER.fullmatch(word))
