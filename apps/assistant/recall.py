"""The older messages that a reply gets: found by their own words and by what was learned from them."""

import functools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, OuterRef, Q

from apps.cards.models import Aspect, Claim, Name
from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens
from apps.memory.models import Entry, Source, Trait
from apps.search import lines
from apps.search.messages import is_still_indexing, messages_at
from apps.search.question import Question
from apps.search.recall_ranking import after_their_successors
from apps.search.recalling import Fact, Shortlist, shortlist
from apps.search.terms import keys_of, terms_of

# The token budget is the size of this many plain search results, so it scales with the chat's message length.
ROOM_IN_RESULTS, ROOM_FOR_A_DAY = 8, 24
LEAST_TOKENS = 200
WARNING_TOKENS = 45  # The sentence that says that matches were left out.
MOST_MESSAGES = 60
SHORT_EXCERPT, MEDIUM_EXCERPT, LONG_EXCERPT = 240, 400, 1200  # Characters kept of a bot's reply.
MOST_FACTS = 500  # The latest this many of each kind.
MOST_SOURCES = 50
SOURCES_OF_A_VALUE = 3  # An entry also cites the sources of its earlier values; only the latest state this one.
MOST_NAMES = 5

# Extra search words, because a claim with an aspect holds only the value, such as "Lisbon".
_ASPECT_WORDS: dict[str, str] = {
    Aspect.HOME: "live home city address жить дом город адрес",
    Aspect.EMPLOYER: "work job employer company работать работа компания",
    Aspect.OCCUPATION: "work job occupation profession работать работа профессия должность",
    Aspect.PARTNER: "partner wife husband married партнер жена муж женат замужем",
    Aspect.BIRTHDAY: "birthday born рождение родиться",
    Aspect.PHONE: "phone телефон",
    Aspect.EMAIL: "email почта",
    Aspect.STATUS: "status статус",
    Aspect.DEADLINE: "deadline due срок дедлайн",
    Aspect.BUDGET: "budget бюджет",
}


@dataclass(frozen=True)
class Recalled:
    messages: list[Message] = field(default_factory=list)  # In the dialog's order.
    lines: dict[int, str] = field(default_factory=dict)  # By seq.
    left_out: int = 0  # A lower bound on the matches that did not fit.
    still_indexing: bool = False


@dataclass(frozen=True)
class _Entry:
    text: str
    is_daily: bool
    seqs: list[int]  # The seqs of its sources, the latest first.


def recall(chat: Chat, question: Question, in_view: list[Message], *, about_a_day: bool, has_cards: bool) -> Recalled:
    seen = {message.seq for message in in_view}
    before = max(seen) if chat.has_threads else min(seen)  # Other threads' messages lie between those in view.
    entries = _entries(chat)
    facts = [Fact(seq, entry.text) for entry in entries for seq in entry.seqs[:SOURCES_OF_A_VALUE]]
    facts += _traits(chat) + (_claims(chat, question) if has_cards else [])
    found = shortlist(chat, question, facts, before, seen)

    best = found.order[:MOST_MESSAGES]
    changes = [(seq, entry.seqs[0]) for entry in entries if not entry.is_daily for seq in entry.seqs[1:]]
    changes += _changes_on_cards(chat, best) if has_cards else []
    order = [seq for seq in after_their_successors(best, changes) if seq < before and seq not in seen][:MOST_MESSAGES]
    if chat.has_threads:  # Another thread is another dialog, so a mere likeness does not bring its messages here.
        own = Message.objects.filter(chat=chat, seq__in=order, thread=in_view[-1].thread).values_list("seq", flat=True)
        wanted = {*own, *found.matches, *(later for seq, later in changes if seq in found.matches)}
        order = [seq for seq in order if seq in wanted]
    results = ROOM_FOR_A_DAY if about_a_day and found.has_something_to_find else ROOM_IN_RESULTS
    recalled = _as_many_as_fit(chat, question, found, order, found.plain_order[:results])
    return replace(recalled, still_indexing=is_still_indexing(chat, before))


def _as_many_as_fit(chat: Chat, question: Question, found: Shortlist, order: list[int], plain: list[int]) -> Recalled:
    """Take as many messages from `order` as fit in the tokens that the `plain` results would use."""
    messages = {message.seq: message for message in messages_at(chat, [*order, *plain])}

    @functools.cache
    def written(seq: int, most: int) -> str:
        return lines.recalled_line(chat, messages[seq], question.terms, most)

    def forms(seq: int) -> Iterator[str]:
        return (written(seq, most) for most in _lengths(found, seq))

    room = max(sum(estimate_tokens(written(seq, lines.LONGEST)) for seq in plain if seq in messages), LEAST_TOKENS)
    offered = [seq for seq in order if seq in messages]
    kept = lines.fitting(offered, forms, room)
    if found.matches - kept.keys():
        kept = lines.fitting(offered, forms, room - WARNING_TOKENS)
    return Recalled(dialog.in_order(messages[seq] for seq in kept), kept, len(found.matches - kept.keys()))


def _lengths(found: Shortlist, seq: int) -> tuple[int, ...]:
    """The lengths that a message may be cut to. A user's is not cut further, since its fact may be in any part."""
    if seq not in found.replies:
        return (lines.LONGEST,)
    if not found.about_the_bot:
        return (lines.LONGEST, SHORT_EXCERPT) if found.order[:1] == [seq] else (SHORT_EXCERPT,)
    is_the_best = seq == next((one for one in found.order if one in found.replies), None)
    return (LONG_EXCERPT, lines.LONGEST, SHORT_EXCERPT) if is_the_best else (MEDIUM_EXCERPT,)


def _entries(chat: Chat) -> list[_Entry]:
    sources = Source.objects.filter(entry=OuterRef("id")).order_by("-message__seq").values("message__seq")
    entries = Entry.objects.filter(chat=chat).annotate(seqs=ArraySubquery(sources[:MOST_SOURCES]))
    rows = entries.order_by(F("day").desc(nulls_first=True))[:MOST_FACTS]
    return [
        _Entry(" ".join(filter(None, words)), day is not None, seqs)
        for day, seqs, *words in rows.values_list("day", "seqs", "subject__name", "field__label", "label", "value")
    ]


def _traits(chat: Chat) -> list[Fact]:
    traits = Trait.objects.filter(chat=chat, replaced=False).order_by("-said_at")
    rows = traits.values_list("source__seq", "label", "value")[:MOST_FACTS]
    return [Fact(seq, f"{label} {value}") for seq, label, value in rows]


def _claims(chat: Chat, question: Question) -> list[Fact]:
    """The claims that share a word with the question, each searchable by this chat's names for its subject too."""
    aspects = [aspect for aspect, words in _ASPECT_WORDS.items() if {*terms_of(words)} & {*question.terms}]
    fits = Q(keys__overlap=keys_of(question.terms, chat.bot_id)) | Q(aspect__in=aspects)
    names = Name.objects.filter(mention=OuterRef("mention")).exclude(role=Name.Role.ID).values("text")
    claims = Claim.objects.filter(fits, chat=chat).annotate(names=ArraySubquery(names[:MOST_NAMES]))
    rows = claims.order_by("-seq").values_list("message__seq", "names", "aspect", "text")[:MOST_FACTS]
    return [Fact(seq, " ".join([*whose, _ASPECT_WORDS.get(aspect, ""), text])) for seq, whose, aspect, text in rows]


def _changes_on_cards(chat: Chat, seqs: Collection[int]) -> list[tuple[int, int]]:
    """Pair each of these messages whose claim was superseded in this chat with the seq of the current claim."""
    claims = Claim.objects.filter(chat=chat).values_list("message__seq", "mention", "slot", "statement", named=True)
    stated = list(claims.filter(message__chat=chat, message__seq__in=seqs))
    rivals = claims.filter(mention__in={one.mention for one in stated}, slot__in={one.slot for one in stated})
    last = rivals.order_by("mention_id", "slot", "-said_at", "-seq").distinct("mention_id", "slot")
    current = {(one.mention, one.slot): one for one in last}
    pairs = ((one, current.get((one.mention, one.slot), one)) for one in stated)
    return [(old.message__seq, new.message__seq) for old, new in pairs if old.statement != new.statement]
