"""Choosing which of a chat's older messages a reply is offered, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from django.db.models import Case, TextField, Value, When
from django.db.models.functions import Left

from apps.chats.models import Chat, Message
from apps.search import cues, ranking, recall_ranking
from apps.search.indexing import catch_up
from apps.search.lines import LONGEST
from apps.search.messages import SPEAKER_FACTOR, WHOLE_DAY_BONUS, Filters, Findings, look_up, named_among
from apps.search.question import Question
from apps.search.recall_ranking import Candidate
from apps.search.terms import keys_of, terms_of

CANDIDATES = 300  # By each of several measures.
LATEST_CANDIDATES = 100
FRAMING_WEIGHT = 0.25
# "Where did I buy it?" is answered by what the person said of themselves, rather than by a task for the bot.
FIRST_PERSON_FACTOR = 1.2
DATED_FACTOR, DATED_BONUS = 1.5, 0.5
FEW_DATED = 48  # If the named days hold more messages than this, DATED_BONUS shrinks in proportion.


@dataclass(frozen=True)
class Fact:
    """Something that was learned from a message, in words that the message itself need not have."""

    seq: int
    text: str


@dataclass(frozen=True)
class Shortlist:
    """The ranked candidates for recall. Messages are named by their seqs."""

    order: list[int]  # The best first.
    plain_order: list[int]  # The order that the chat's ordinary search would give.
    replies: set[int]  # The bot's own messages.
    matches: set[int]  # Strong matches. The model is told if any of them are left out.
    about_the_bot: bool
    has_something_to_find: bool  # False if the question asks only about days that have no older messages.


def shortlist(chat: Chat, question: Question, facts: Iterable[Fact], before: int, seen: Collection[int]) -> Shortlist:
    catch_up(chat)
    found = look_up(chat, question, Filters(), before)
    fact_keys = _fact_keys(chat, question, facts)
    candidates = [one for one in _candidates(chat, found, fact_keys) if one.seq not in seen]
    replies = {one.seq for one in candidates if one.by_the_bot}
    about_the_bot = cues.is_about_the_bots_words(question.text)
    about_oneself = cues.is_in_the_first_person(question.text) and not about_the_bot
    named = named_among(chat, question, {one.person for one in candidates})

    words = recall_ranking.by_words(candidates, _key_weights(chat, question, found, fact_keys))
    fused = ranking.fused(words.in_context, ranking.by_meaning(found.near, ranking.with_neighbours))
    scores, plain = {}, {}
    for one in candidates:
        factor = SPEAKER_FACTOR if one.person in named else 1
        plain[one.seq] = found.scores.get(one.seq, 0) * factor
        factor *= FIRST_PERSON_FACTOR if about_oneself and one.in_the_first_person else 1
        scores[one.seq] = _with_its_day(found, one.seq, fused[one.seq]) * factor
    order = recall_ranking.people_first(scores, replies, about_the_bot=about_the_bot)

    wanted = {seq for seq in scores if about_the_bot or seq not in replies}
    matches = recall_ranking.matching({seq: words.alone[seq] for seq in wanted})
    if found.about_whole_days:
        matches = wanted & found.dated
    elif found.dated:
        matches = (matches & found.dated) or matches
    else:
        order = recall_ranking.with_the_latest(order, {seq: words.alone[seq] for seq in matches - replies})
    has_something = bool(found.dated) or found.has_subject
    return Shortlist(order, ranking.best_first(plain), replies, matches, about_the_bot, has_something)


def _fact_keys(chat: Chat, question: Question, facts: Iterable[Fact]) -> dict[int, set[int]]:
    """For each message, the question's keys that its facts hold."""
    asked, held = set(question.terms), defaultdict[int, set[int]](set)
    for fact in facts:
        if shared := asked.intersection(terms_of(fact.text)):
            held[fact.seq].update(keys_of(shared, chat.id))
    return dict(held)


def _candidates(chat: Chat, found: Findings, fact_keys: Mapping[int, Collection[int]]) -> list[Candidate]:
    """Loads a bounded number of candidates from the messages table, because the index does not store roles."""
    held = {match.id: match.keys for match in found.words.matches if match.id < found.before}
    by_facts = {seq: float(len(keys)) for seq, keys in fact_keys.items()}
    seqs = set(sorted(held, reverse=True)[:LATEST_CANDIDATES])
    for scores in (found.scores, found.undated_scores, by_facts):
        seqs.update(ranking.best_first(scores)[:CANDIDATES])
    readable = Message.objects.filter(
        chat=chat, seq__in=[seq for seq in seqs if seq < found.before], withheld=False, indexed__isnull=False
    )
    opening = Case(
        When(role=Message.Role.USER, then=Left("text", LONGEST)), default=Value(""), output_field=TextField()
    )
    rows = readable.values_list("seq", "role", "operator", "person", "answers_seq", "indexed__length", opening)
    return [
        Candidate(
            seq=seq,
            by_the_bot=role == Message.Role.ASSISTANT and not operator,
            person=person,
            in_the_first_person=cues.is_in_the_first_person(text),
            answers_seq=answers_seq,
            length=length,
            keys=held.get(seq, ()),
            fact_keys=fact_keys.get(seq, ()),
        )
        for seq, role, operator, person, answers_seq, length, text in rows
    ]


def _key_weights(
    chat: Chat, question: Question, found: Findings, fact_keys: Mapping[int, Collection[int]]
) -> dict[int, float]:
    """The weight of each of the question's keys: its rarity, reduced for words that only phrase a question."""
    own = {match.id: match.keys for match in found.words.matches}
    holding = Counter(key for seq, keys in fact_keys.items() for key in keys if key not in own.get(seq, ()))
    holding.update(found.words.holding)
    texts = found.words.texts or chat.last_seq
    return {
        key: ranking.rarity_of(holding[key], texts) * (FRAMING_WEIGHT if term in cues.FRAMING else 1)
        for term, key in zip(question.terms, keys_of(question.terms, chat.id), strict=True)
    }


def _with_its_day(found: Findings, seq: int, score: float) -> float:
    if seq not in found.dated:
        return score
    if found.about_whole_days:
        return score + WHOLE_DAY_BONUS
    return score * DATED_FACTOR + DATED_BONUS * min(FEW_DATED / len(found.dated), 1)
