"""The older messages that a reply gets: found by their own words and by what was learned from them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.db.models import F, Q

from apps.cards.models import Aspect, Claim
from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens
from apps.memory.models import Revision, Source, Trait, Version
from apps.memory.sheet import Slot
from apps.search import lines
from apps.search.messages import messages_at
from apps.search.question import Question
from apps.search.recall_ranking import after_their_successors
from apps.search.recalling import Fact, Shortlist, shortlist
from apps.search.terms import keys_of, terms_of

# The room is what this many of a plain search's results would take, so it follows the length of a chat's messages.
ROOM_IN_RESULTS, ROOM_FOR_A_DAY = 8, 24
LEAST_TOKENS = 200
WARNING_TOKENS = 35  # The sentence that says that matches were left out.
MOST_MESSAGES = 60
SHORT_EXCERPT = 240
MOST_FACTS = 500  # Of each kind, the latest.
MOST_VERSIONS = 1000

# A claim with an aspect holds only the value, such as "Lisbon".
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
    left_out: int = 0  # At least so many more matched.


def recall(chat: Chat, question: Question, before: int, *, about_a_day: bool, has_cards: bool) -> Recalled:
    remembered = _remembered(chat)
    facts = [fact for some in remembered.values() for fact in some] + _traits(chat)
    found = shortlist(chat, question, facts + (_claims(chat, question) if has_cards else []), before)
    best = found.order[:MOST_MESSAGES]
    successors = _changed_in_memory(chat, best, remembered)
    for seq, later in _changed_on_cards(chat, best).items() if has_cards else ():
        successors[seq] |= later
    order = [seq for seq in after_their_successors(best, successors) if seq < before][:MOST_MESSAGES]
    plain = found.plain_order[: ROOM_FOR_A_DAY if about_a_day else ROOM_IN_RESULTS]
    messages = {message.seq: message for message in messages_at(chat, [*order, *plain])}

    def written(seq: int, most: int) -> str:
        return lines.recalled_line(chat, messages[seq], question.terms, most)

    room = max(sum(estimate_tokens(written(seq, lines.LONGEST)) for seq in plain if seq in messages), LEAST_TOKENS)
    offered = ((seq, written(seq, _longest(found, seq))) for seq in order if seq in messages)
    kept = lines.fitting(offered, room)
    if found.matches - kept.keys() and len(kept) > 1:
        kept = lines.fitting(kept.items(), room - WARNING_TOKENS)
    return Recalled(dialog.in_order(messages[seq] for seq in kept), kept, len(found.matches - kept.keys()))


def _longest(found: Shortlist, seq: int) -> int:
    is_background = seq in found.replies and not found.about_the_bot and seq != found.order[0]
    return SHORT_EXCERPT if is_background else lines.LONGEST


def _remembered(chat: Chat) -> dict[Slot, list[Fact]]:
    """Entries without a day come first."""
    sources = Source.objects.filter(entry__chat=chat, message__withheld=False)
    rows = sources.order_by(F("entry__day").desc(nulls_first=True), "-message__seq").values_list(
        *("message__seq", "entry__field", "entry__note", "entry__subject", "entry__day"),
        *("entry__subject__name", "entry__field__label", "entry__label", "entry__value"),
    )
    facts = defaultdict[Slot, list[Fact]](list)
    for seq, field_id, note, subject, day, *words in rows[:MOST_FACTS]:
        facts[Slot(field_id, note, subject, day)].append(Fact(seq, " ".join(filter(None, words))))
    return dict(facts)


def _traits(chat: Chat) -> list[Fact]:
    traits = Trait.objects.filter(chat=chat, replaced=False).order_by("-said_at")
    rows = traits.values_list("source__seq", "label", "value")[:MOST_FACTS]
    return [Fact(seq, f"{label} {value}") for seq, label, value in rows]


def _claims(chat: Chat, question: Question) -> list[Fact]:
    aspects = [aspect for aspect, words in _ASPECT_WORDS.items() if {*terms_of(words)} & {*question.terms}]
    claims = Claim.objects.filter(
        Q(keys__overlap=keys_of(question.terms, chat.bot_id)) | Q(aspect__in=aspects), chat=chat
    )
    rows = claims.order_by("-seq").values_list("message__seq", "aspect", "text")[:MOST_FACTS]
    return [Fact(seq, f"{_ASPECT_WORDS.get(aspect, '')} {text}") for seq, aspect, text in rows]


def _changed_in_memory(chat: Chat, seqs: Sequence[int], remembered: dict[Slot, list[Fact]]) -> dict[int, set[int]]:
    """For each of these messages that once gave an entry its value: the last message that the entry now rests on."""
    successors = defaultdict[int, set[int]](set)
    if not remembered:
        return successors
    recent = Version.objects.filter(chat=chat).order_by("-number")[:MOST_VERSIONS]
    revisions = Revision.objects.filter(version__in=recent, source_seqs__overlap=seqs)
    for sources, *slot in revisions.values_list("source_seqs", "field", "note", "subject", "day"):
        latest = max((fact.seq for fact in remembered.get(Slot(*slot), ())), default=0)
        for seq in sources:
            if seq < latest:
                successors[seq].add(latest)
    return successors


def _changed_on_cards(chat: Chat, seqs: Collection[int]) -> dict[int, set[int]]:
    """For each of these messages whose claim was superseded in this chat: the message of the claim that stands."""
    claims = Claim.objects.filter(chat=chat, message__withheld=False)
    stated = list(
        claims.filter(message__chat=chat, message__seq__in=seqs).values_list(
            "message__seq", "mention", "slot", "statement"
        )
    )
    in_their_slots = claims.filter(mention__in={row[1] for row in stated}, slot__in={row[2] for row in stated})
    last = in_their_slots.order_by("mention_id", "slot", "-said_at", "-seq").distinct("mention_id", "slot")
    standing = {(row[1], row[2]): row for row in last.values_list("message__seq", "mention", "slot", "statement")}
    successors = defaultdict[int, set[int]](set)
    for seq, mention, slot, statement in stated:
        if (latest := standing.get((mention, slot))) and latest[3] != statement:
            successors[seq].add(latest[0])
    return successors
