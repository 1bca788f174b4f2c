"""Works out what "/forget WHAT" refers to. Word matching comes first; the model only adds paraphrases."""

from django.db.models import Q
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
# Forgetting cannot be undone, so a model's answer that picks more than one fact could cover is ignored.
MOST_LABELS_PICKED = 2
MOST_OTHERS_PICKED = 8

_SCHEMA = object_schema(ids=list_schema({"type": "integer"}), words=list_schema({"type": "string"}))


class Picks(BaseModel):
    ids: list[int]
    words: list[str] = []


def choose_target(chat: Chat, what: str, reach: Reach, *, ask_the_model: bool = True) -> Target:
    wanted, asked = stems(what), Keywords(frozenset([stems(what)]))
    offered = [candidate for holder in holders() for candidate in holder.candidates(chat, reach)]
    pieces = [candidate for candidate in offered if candidate.fact]
    others = [candidate for candidate in offered if not candidate.fact] + _messages(chat, reach)
    whole = [piece for piece in pieces if stems(piece.label) == wanted]
    found = whole or [piece for piece in pieces if asked.pieces_in(piece.label, piece.text)]
    named = [one for one in others if one.by_words and asked.stated_in(f"{one.label} {one.text}")]
    answer = _ask_model(chat, what, ([] if found else pieces[-MOST_PIECES:]) + others) if ask_the_model else None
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


def _messages(chat: Chat, reach: Reach) -> list[Candidate]:
    written = Q(role=Message.Role.USER) | Q(operator__isnull=False)
    messages = (dialog_of(chat) & reach.history(chat)).filter(written, HAS_WORDS, reach.owns("person"))
    recent = list(messages.order_by("-seq")[:RECENT_ROWS])
    return [Candidate(one.id, one_line(one.content)[:LONGEST_CANDIDATE], by_words=False) for one in reversed(recent)]


def _closest(pieces: list[Candidate], wanted: frozenset[str]) -> list[Candidate]:
    """The pieces that share the most words with the request, if they share at least half of its words."""
    near = {piece: stems(f"{piece.label} {piece.text}") for piece in pieces}
    shared = {piece: len(wanted & words) for piece, words in near.items() if mostly_within(wanted, words)}
    best = [piece for piece, count in shared.items() if count == max(shared.values())]
    # One shared word out of two is a coincidence: "green tea" is not "green apples".
    return [piece for piece in best if shared[piece] > 1 or wanted <= near[piece] or _is_named(piece, wanted)]


def _is_named(piece: Candidate, wanted: frozenset[str]) -> bool:
    return bool(stems(piece.label)) and stems(piece.label) <= wanted


def _ask_model(chat: Chat, what: str, candidates: list[Candidate]) -> tuple[list[Candidate], list[str]] | None:
    if not candidates:
        return [], []
    allowed = entitlements_of(chat.workspace)
    if chat.bot_id in paused_bots(chat.workspace_id, allowed) or not use_chat_daily_quota(
        chat, "forget", a_day=ASKED_A_DAY
    ):
        return None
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
    labels, others = {one.fact for one in picked if one.fact}, [one for one in picked if not one.fact]
    return (picked, picks.words) if len(labels) <= MOST_LABELS_PICKED and len(others) <= MOST_OTHERS_PICKED else None
