"""Works out what "/forget WHAT" refers to. Word matching comes first; the model only adds paraphrases."""

import heapq
import itertools

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.pausing import paused_bots
from apps.chats.daily_cap import use_chat_daily_quota
from apps.chats.dialog import HAS_WORDS, dialog_of
from apps.chats.models import Chat, Message
from apps.core.prompts import render_prompt
from apps.core.text import one_line
from apps.core.words import mostly_within, stems
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import ModelError
from apps.privacy.keywords import Keywords
from apps.privacy.reach import Reach
from apps.privacy.registry import holders
from apps.privacy.requests import Candidate, Target

SECONDS = 15
ASKED_A_DAY = 10  # Commands bypass every cap, so this keeps one chat from spending the month's tokens.
MOST_PIECES = 200
RECENT_ROWS = 25  # Of messages, and of each other kind that has no limit of its own.
LONGEST_CANDIDATE = 500
OLDER_MESSAGES = 25
LATEST_SOURCES = 200
# Forgetting cannot be undone, so a model's answer that picks more than one fact could cover is ignored.
MOST_LABELS_PICKED = 2
MOST_OTHERS_PICKED = 8

_SCHEMA = object_schema(ids=list_schema({"type": "integer"}), words=list_schema({"type": "string"}))

Answer = tuple[list[Candidate], list[str]]  # What the model picked, and the words that give the fact away.


class Picks(BaseModel):
    ids: list[int]
    words: list[str] = []


def choose_target(chat: Chat, what: str, reach: Reach, *, ask_the_model: bool = True) -> Target:
    wanted, asked = stems(what), Keywords(frozenset([stems(what)]))
    offered = [candidate for holder in holders() for candidate in holder.candidates(chat, reach)]
    pieces = [candidate for candidate in offered if candidate.fact]
    recent = list(_written(chat, reach).order_by("-seq")[:RECENT_ROWS])[::-1]
    others = [candidate for candidate in offered if not candidate.fact] + _as_candidates(recent)
    whole = [piece for piece in pieces if stems(piece.label) == wanted]
    found = whole or [piece for piece in pieces if asked.pieces_in(piece.label, piece.text)]
    named = [one for one in others if one.by_words and asked.stated_in(f"{one.label} {one.text}")]
    shown = ([] if found else pieces[-MOST_PIECES:]) + others
    answer: Answer | None = ([], []) if ask_the_model and not shown else None
    if ask_the_model and shown and _may_ask(chat):
        has_older = len(recent) == RECENT_ROWS
        older = _rewordings(chat, what, found, _written(chat, reach).filter(seq__lt=recent[0].seq)) if has_older else []
        answer = _ask_model(chat, what, shown, older)
    picked, words = answer or ([], [])
    found = found or [candidate for candidate in picked if candidate.fact] or _closest(pieces, wanted)

    allowed = stems(" ".join([what, *(candidate.text for candidate in found + picked)]))
    return Target(
        asked=Keywords() if whole else asked,
        extra_keywords=Keywords.of(word for word in words if stems(word) <= allowed),
        facts=frozenset(piece.fact for piece in whole),
        picked=frozenset(candidate.key for candidate in found + picked + named),
        checked_by_model=answer is not None,
    )


def _written(chat: Chat, reach: Reach) -> QuerySet[Message]:
    written = Q(role=Message.Role.USER) | Q(operator__isnull=False)
    return (dialog_of(chat) & reach.history(chat)).filter(written, HAS_WORDS, reach.owns("person"))


def _as_candidates(messages: list[Message]) -> list[Candidate]:
    texts = {one.seq: one_line(one.content)[:LONGEST_CANDIDATE] for one in messages}
    return [Candidate((Message, seq), text, by_words=False) for seq, text in texts.items()]


def _rewordings(chat: Chat, what: str, found: list[Candidate], among: QuerySet[Message]) -> list[Candidate]:
    """The messages that may state the fact without the user's words: search hits and the fact's sources, in turn."""
    text = ". ".join(dict.fromkeys([what, *(piece.text for piece in found[-RECENT_ROWS:])]))
    rankings = [holder.messages_like(chat, text, among) for holder in holders()]
    sources = heapq.nlargest(LATEST_SOURCES, {seq for piece in found for seq in piece.sources})
    seqs = list(dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*rankings, sources)))))
    asked = Keywords.of([what])
    unmatched = (one for one in among.filter(seq__in=seqs) if not asked.stated_in(one.content))
    return _as_candidates(sorted(unmatched, key=lambda one: seqs.index(one.seq))[:OLDER_MESSAGES])


def _closest(pieces: list[Candidate], wanted: frozenset[str]) -> list[Candidate]:
    """The pieces that share the most words with the request, if they share at least half of its words."""
    near = {piece: stems(f"{piece.label} {piece.text}") for piece in pieces}
    shared = {piece: len(wanted & words) for piece, words in near.items() if mostly_within(wanted, words)}
    best = [piece for piece, count in shared.items() if count == max(shared.values())]
    # One shared word out of two is a coincidence: "green tea" is not "green apples".
    return [piece for piece in best if shared[piece] > 1 or wanted <= near[piece] or _is_named(piece, wanted)]


def _is_named(piece: Candidate, wanted: frozenset[str]) -> bool:
    return bool(stems(piece.label)) and stems(piece.label) <= wanted


def _may_ask(chat: Chat) -> bool:
    is_paused = chat.bot_id in paused_bots(chat.workspace_id, entitlements_of(chat.workspace))
    return not is_paused and use_chat_daily_quota(chat, "forget", a_day=ASKED_A_DAY)


def _ask_model(chat: Chat, what: str, shown: list[Candidate], older: list[Candidate]) -> Answer | None:
    """The `older` messages were chosen for being alike, so the model may pick any number of them."""
    candidates, allowed = older + shown, entitlements_of(chat.workspace)
    lines = [f"{candidate.label}: {candidate.text}" if candidate.label else candidate.text for candidate in candidates]
    try:
        picks = ask_for_json(
            Caller(chat.workspace, chat.bot_id, chat.id, Purpose.MEMORY, allowed),
            instructions=render_prompt("forget"),
            material=render_prompt("forget_material", what=one_line(what), lines=lines),
            schema=_SCHEMA,
            shape=Picks,
            seconds=SECONDS,
        )
    except ModelError:
        return None
    picked = [candidates[number - 1] for number in set(picks.ids) if 1 <= number <= len(candidates)]
    labels, others = {one.fact for one in picked if one.fact}, {one for one in picked if not one.fact} - set(older)
    return (picked, picks.words) if len(labels) <= MOST_LABELS_PICKED and len(others) <= MOST_OTHERS_PICKED else None
