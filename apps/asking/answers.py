"""An answer as it stands now, in the active language. It is put together from the messages each time it is read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import Count, QuerySet
from django.db.models.functions import Coalesce
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from apps.asking.models import Candidate, Inquiry
from apps.attention.models import name_of
from apps.bots.causes import explain
from apps.chats.models import Message
from apps.search.dates import Days
from apps.search.periods import EVER

AROUND_A_QUOTE = 150  # Characters.


@dataclass(frozen=True)
class Line:
    """A matching message, cut to the part around its quote. An edit takes the quote away."""

    message: Message
    before: str
    quote: str
    after: str
    is_edited: bool

    @property
    def words(self) -> str:
        return self.before + self.quote + self.after


@dataclass(frozen=True)
class Found:
    """A person, or the chat of a session that names none."""

    person_id: UUID | None
    who: str
    lines: list[Line]  # The latest first.


@dataclass(frozen=True)
class Gap:
    """A reason why somebody may be missing."""

    code: str
    detail: str


@dataclass(frozen=True)
class Answer:
    inquiry: Inquiry
    people_count: int

    @property
    def status(self) -> str:
        inquiry = self.inquiry
        if inquiry.finished_at is None:
            return "running"
        return "failed" if not inquiry.searched_at or (inquiry.unread and not inquiry.read) else "done"

    @property
    def period(self) -> str:
        return ", ".join(map(_in_words, self.inquiry.periods)) or _("all time")

    @property
    def coverage(self) -> str:
        text = _(
            "Chats covered: %(chats)d of %(all)d. People's messages searched: %(messages)d. "
            "The likeliest of them, read by the model: %(read)d."
        )
        return text % (vars(self.inquiry) | {"all": self.inquiry.chats + self.inquiry.chats_missed})

    @cached_property
    def gaps(self) -> list[Gap]:
        inquiry = self.inquiry
        texts = {
            "about_silence": _(
                "Only what people wrote can be found here. To see who did not write, use the filters under People."
            ),
            "chats_missed": _("Chats that could not be searched in full yet: %(count)d. Ask again in a few minutes."),
            "left_out": _(
                "Less likely messages with a search word, left unread: %(count)d. Name a shorter period to read more."
            ),
            "unread": _("Likely messages that the model failed to read: %(count)d."),
            "by_words_alone": _("Messages searched only by their words, and not by meaning: %(count)d."),
            "not_widened": _("The model suggested no other words, so only those of the question were searched for."),
        }
        counts = {code: count for code in texts if (count := getattr(inquiry, code))}
        gaps = [Gap(code, texts[code] % {"count": count}) for code, count in counts.items()]
        return [*gaps, Gap(inquiry.cause, explain(inquiry.cause))] if inquiry.cause and inquiry.finished_at else gaps

    @cached_property
    def people(self) -> list[Found]:
        """Whoever wrote last comes first."""
        matches = _matches([self.inquiry]).select_related("message__chat", "message__person")
        by_person = defaultdict[UUID, list[Line]](list)
        for match in matches.order_by("-message__sent_at", "-message__seq"):
            by_person[match.message.person_id or match.message.chat_id].append(_line_of(match))
        latest = [(lines[0].message, lines) for lines in by_person.values()]
        return [Found(message.person_id, name_of(message.chat, message), lines) for message, lines in latest]


def answers_to(some: Sequence[Inquiry]) -> list[Answer]:
    people = Count(Coalesce("message__person", "message__chat"), distinct=True)
    counts = dict(_matches(some).values_list("inquiry").annotate(people=people))
    return [Answer(inquiry, counts.get(inquiry.id, 0)) for inquiry in some]


def answer_to(inquiry: Inquiry) -> Answer:
    return answers_to([inquiry])[0]


def _matches(some: Sequence[Inquiry]) -> QuerySet[Candidate]:
    return Candidate.objects.filter(inquiry__in=some, matches=True, message__withheld=False)


def _line_of(match: Candidate) -> Line:
    text = match.message.content
    start, end = (0, 0) if match.is_edited else (match.quote_start, match.quote_end)
    first, last = max(start - AROUND_A_QUOTE, 0), max(end + AROUND_A_QUOTE, 2 * AROUND_A_QUOTE)
    before, after = "…" * (first > 0) + text[first:start], text[end:last] + "…" * (last < len(text))
    return Line(match.message, before, text[start:end], after, match.is_edited)


def _in_words(period: Days) -> str:
    first, last = (date_format(day, "j E Y") for day in (period.first, period.last))
    if period.first == EVER:
        return _("up to %(day)s") % {"day": last}
    return first if first == last else f"{first} – {last}"
