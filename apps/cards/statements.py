"""Groups claims into statements. Nothing is stored, so it works on whichever claims a reader may see."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

from apps.cards.models import Aspect, Claim, Voice
from apps.cards.naming.spelling import stems_of
from apps.search.terms import keys_of, terms_of

NEGATED = "!"
PHONE_DIGITS = 10  # The last digits only, since the country code is written in several ways.

_NEGATION = re.compile(r"\b(?:не|нет|без|никогда|no|not|never|without)\b|n['’]t\b", re.IGNORECASE)
# Words that change a statement's meaning, as "quit" does to "smokes".
_TURNING = terms_of(
    "quit stopped former formerly ex used almost nearly maybe wants plans left deputy "
    "бросил перестал бывший раньше почти возможно хочет планирует собирается ушел заместитель"
)
_DIRECTION = re.compile(r"\b(?:from|than|instead|before|after|из|от|чем|вместо|до|после)\b|\d\D+\d", re.IGNORECASE)
_AROUND_A_VALUE = stems_of("lives moved works now city живет переехал работает теперь сейчас город")


@dataclass
class Statement:
    claims: list[Claim]  # The earliest first.
    since: datetime
    until: datetime | None = None  # When another statement superseded it.

    @property
    def id(self) -> UUID:
        return self.claims[0].id

    @cached_property
    def deciding(self) -> list[Claim]:
        """The claims of the greatest weight. The others are only sources, and change neither its words nor state."""
        weight = max(claim.weight for claim in self.claims)
        return [claim for claim in self.claims if claim.weight == weight]

    @property
    def latest(self) -> Claim:
        return self.deciding[-1]

    @property
    def voice(self) -> Voice:
        return Voice(max(claim.voice for claim in self.claims))

    @property
    def is_hearsay(self) -> bool:
        return self.voice == Voice.HEARSAY

    @property
    def is_in_own_words(self) -> bool:
        return self.voice == Voice.SELF

    @property
    def kind(self) -> str:
        return self.latest.kind

    @property
    def card_id(self) -> UUID:
        return self.latest.mention.card_id

    @property
    def other_id(self) -> UUID | None:
        others = (claim.other.card_id for claim in reversed(self.deciding) if claim.other)
        return next((one for one in others if one != self.card_id), None)

    @property
    def done(self) -> bool:
        return self.latest.done if self.latest.ticked is None else self.latest.ticked

    @property
    def is_open(self) -> bool:
        return self.kind in (Claim.Kind.TASK, Claim.Kind.QUESTION) and not (self.done or self.until)

    @property
    def fullest(self) -> Claim:
        """The claim with the most detail. For a task, the one that set it rather than the one that reported it done."""
        return max(self.deciding, key=lambda claim: (not claim.done, bool(claim.aspect), len(claim.keys)))

    @property
    def text(self) -> str:
        return line_of(self.fullest)

    @property
    def sources(self) -> list[Claim]:
        return list({claim.message_id: claim for claim in self.claims}.values())


def line_of(claim: Claim) -> str:
    return f"{Aspect(claim.aspect).label}: {claim.text}" if claim.aspect else claim.text


def fold(claims: Iterable[Claim]) -> list[Statement]:
    """Group claims into statements, in the order first said. The claims must have their mentions selected."""
    ordered = sorted(claims, key=lambda claim: (claim.said_at, claim.seq, claim.position))
    statements: dict[UUID, Statement] = {}
    for claim in ordered:
        statements.setdefault(claim.statement, Statement([], claim.said_at)).claims.append(claim)
    slots = defaultdict[tuple[UUID, str], list[Claim]](list)
    for claim in ordered:
        if claim.weight == (latest := statements[claim.statement].latest).weight:
            slots[claim.mention.card_id, latest.slot].append(claim)
    for in_a_slot in slots.values():
        current: set[UUID] = set()
        # Two values in one message, such as two phones, do not supersede each other.
        for _, together in itertools.groupby(in_a_slot, lambda claim: claim.message_id):
            said = {claim.statement: claim.said_at for claim in together}
            news = [statements[new].latest for new in said]
            overruled = {old for old in current - said.keys() if _is_overruled(statements[old].latest, news)}
            for old in overruled:
                statements[old].until = min(said.values())
            for new in said.keys() - current:
                statements[new].since, statements[new].until = said[new], None
            current = (current - overruled) | said.keys()
    return list(statements.values())


def _is_overruled(old: Claim, news: list[Claim]) -> bool:
    is_confirmed = any(new.weight > old.weight and (new.keys, new.done) == (old.keys, old.done) for new in news)
    return any(new.weight >= old.weight for new in news) and not is_confirmed


def terms_in(text: str, aspect: str, subject: Collection[str]) -> set[str]:
    """The terms by which two claims are compared, without the terms of the `subject`'s name, which either may omit."""
    if aspect == Aspect.PHONE and (digits := re.sub(r"\D", "", text)):
        return {digits[-PHONE_DIGITS:]}
    if aspect == Aspect.EMAIL:
        return {text.casefold()}
    terms = set(stems_of(text) - _AROUND_A_VALUE if aspect else terms_of(text))
    return (terms - set(subject) or terms or {text.casefold()}) | ({NEGATED} if _NEGATION.search(text) else set())


def says_the_same(new: Claim, old: Claim) -> bool:
    """Whether two claims match: one may add a few words, but none may differ, since a wrong match loses a fact."""
    ours, theirs = set(new.keys), set(old.keys)
    shorter, longer = sorted((ours, theirs), key=len)
    if not shorter <= longer or (new.other and old.other and new.other.card_id != old.other.card_id):
        return False
    if new.aspect and old.aspect and new.aspect != old.aspect:
        return False
    is_reported_done = new.kind == Claim.Kind.TASK and new.done != old.done
    is_a_home = new.aspect == old.aspect == Aspect.HOME
    numbers = (
        []
        if is_reported_done or is_a_home
        else [term for term in terms_of(f"{new.text} {old.text}") if not term.isalpha()]
    )
    if (longer - shorter) & set(keys_of([NEGATED, *_TURNING, *numbers], new.bot_id)):
        return False
    if new.aspect in (Aspect.PHONE, Aspect.EMAIL) and new.aspect == old.aspect:
        return True
    if not _in_one_order(new.text, old.text):
        return False
    if new.aspect and new.aspect == old.aspect:
        # "Kazan" repeats "Kazan, Bauman Street", and the street supersedes the city.
        return ours <= theirs if is_a_home else ours == theirs
    if is_reported_done:  # A report that a task is done is usually much shorter than the task.
        return len(shorter) > 1 or len(longer) <= 2
    return 3 * len(shorter) >= 2 * len(longer)


def _in_one_order(one: str, other: str) -> bool:
    """Whether the shared terms are in the same order, where order matters: "from Omsk to Kazan", or a date."""
    if not any(pattern.search(one) for pattern in (_NEGATION, _DIRECTION)):
        return True
    ours, theirs = terms_of(one), terms_of(other)
    return [term for term in ours if term in theirs] == [term for term in theirs if term in ours]
