"""A scheduled prompt's way of saying that there is nothing to say: the answer [nothing].

Small models decorate the tag, translate it, drop its brackets or explain it, so all that is read too.
"""

import re
from enum import Enum, auto

from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.chats.outbox import mark_answered
from apps.schedules.misses import count_unsaid
from apps.schedules.models import Schedule
from apps.schedules.timing import Repeat

UNSAID = "nothing_to_say"  # The trigger's `remark`, by which the web admin explains the missing reply.

_WORDS = r"nothing(?:[ _-]to[ _-](?:say|send|report))?|ничего|нечего(?:[ _-](?:сказать|сообщить))?"
_MARKS = r"""\s*_`~"'«»“”.,!…:;()<>\[\]{}\\/#—–-"""
_TAG = re.compile(
    rf"[*_`]{{0,3}}(?<![\w\]])\\?(?:\[{{1,2}} ?(?:{_WORDS})(?: ?[:—–][^\[\]\n]{{0,300}}|[. ]?)\\?\]{{1,2}}(?!\()"
    rf"|<(?:{_WORDS}) ?/?>)[*_`]{{0,3}}",
    re.IGNORECASE,
)
_ALONE = re.compile(rf"[{_MARKS}]*+(?:scheduled\]|text\n)?[{_MARKS}]*+(?:{_WORDS})?[{_MARKS}]*+", re.IGNORECASE)
_BEFORE_A_VALUE = re.compile(r"\w[*_]*+ ?[:—–][*_ ]*+\Z")


class Silence(Enum):
    """Which answers send nothing."""

    NEVER = auto()
    BY_THE_TAG_ALONE = auto()  # The person asked for this message, so any words in the answer reach them.
    ALSO_WHEN_EMPTY = auto()

    def is_meant_by(self, answer: str) -> bool:
        if self is Silence.BY_THE_TAG_ALONE:
            return not has_words(without_the_tag(answer)) and bool(re.search(_WORDS, answer, re.IGNORECASE))
        # Words around the tag are the model's reasons, which are not for the person to read.
        has_the_tag = any(not _is_a_value(found) for found in _TAG.finditer(answer))
        return self is Silence.ALSO_WHEN_EMPTY and (has_the_tag or not has_words(answer))


def silence_for(message: Message) -> Silence:
    """A person's own one-off always comes, since it has no next time and they are waiting for it."""
    if not message.is_trigger:
        return Silence.NEVER
    own = Schedule.objects.filter(id__in=[] if message.broadcast else [message.scheduled]).exclude(source=None)
    if (repeat := own.values_list("repeat", flat=True).first()) is None:
        return Silence.ALSO_WHEN_EMPTY
    return Silence.NEVER if repeat == Repeat.ONCE else Silence.BY_THE_TAG_ALONE


def without_the_tag(answer: str) -> str:
    return _TAG.sub(lambda found: "—" if _is_a_value(found) else "", answer).strip()


def has_words(answer: str) -> bool:
    """Whether there is more than punctuation and the tag's bare word."""
    return not _ALONE.fullmatch(answer)


def say_nothing(chat: LockedChat, trigger: Message) -> None:
    Message.objects.filter(id=trigger.id).update(remark=UNSAID)
    count_unsaid(trigger)
    mark_answered(chat, trigger)


def _is_a_value(tag: re.Match[str]) -> bool:
    """As in a plan with the line "Left from yesterday: [nothing]"."""
    before = tag.string[max(0, tag.start() - 20) : tag.start()]
    return "\n" in tag.string.strip() and bool(_BEFORE_A_VALUE.search(before))
