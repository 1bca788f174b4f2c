"""Works out what "/forget WHAT" refers to. Word matching comes first; the model only adds paraphrases."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from pydantic import BaseModel

from apps.assistant.forget_knowledge import stored_by_tools, traits_to_forget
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
from apps.knowledge.erasure import chat_rules
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import ModelError
from apps.memory.erasure import Reach, Target
from apps.memory.fields import labels_of
from apps.memory.keywords import Keywords, pieces_of
from apps.memory.sheet import Slot
from apps.memory.store import read_memory
from apps.memory.summaries import summary_of

SECONDS = 15
ASKED_A_DAY = 10  # Commands bypass every cap, so this keeps one chat from spending the month's tokens.
MOST_PIECES = 200
RECENT_MESSAGES = 25
# Forgetting cannot be undone, so a model's answer that picks more than one fact could cover is ignored.
MOST_LABELS_PICKED = 2
MOST_OTHERS_PICKED = 8

_SCHEMA = object_schema(ids=list_schema({"type": "integer"}), words=list_schema({"type": "string"}))


class Picks(BaseModel):
    ids: list[int]
    words: list[str] = []


@dataclass(frozen=True)
class Candidate:
    """Something that /forget may pick: part of an entry (`slot`), a message (`seq`), a `row`, or a summary line."""

    text: str
    label: str = ""
    slot: Slot | None = None
    seq: int | None = None
    row: UUID | None = None

    @property
    def kind(self) -> tuple[UUID | None, str] | None:
        return (self.slot.field, self.slot.note) if self.slot else None


def choose_target(chat: Chat, what: str, reach: Reach, command: Message) -> Target:
    wanted, asked = stems(what), Keywords(frozenset([stems(what)]))
    pieces = _pieces(chat, reach)
    whole = [piece for piece in pieces if stems(piece.label) == wanted]
    found = whole or [piece for piece in pieces if asked.pieces_in(piece.label, piece.text)]
    others = _summary_lines(chat, reach) + _rows(chat, reach, command) + _messages(chat, reach, command.seq)
    named = [
        candidate for candidate in others if candidate.row and asked.stated_in(f"{candidate.label} {candidate.text}")
    ]
    answer = _ask_model(chat, what, ([] if found else pieces[-MOST_PIECES:]) + others)
    picked, words = answer or ([], [])
    found = found or [candidate for candidate in picked if candidate.slot] or _closest(pieces, wanted)

    allowed = stems(" ".join([what, *(candidate.text for candidate in found + picked)]))
    return Target(
        asked=Keywords() if whole else asked,
        extra_keywords=Keywords.of(word for word in words if stems(word) <= allowed),
        labels=frozenset(piece.kind for piece in whole if piece.kind),
        pieces=frozenset((piece.slot, piece.text) for piece in found if piece.slot),
        summary_lines=frozenset(
            candidate.text for candidate in picked if not (candidate.slot or candidate.seq or candidate.row)
        ),
        rows=frozenset(candidate.row for candidate in [*picked, *named] if candidate.row),
        seqs=frozenset(candidate.seq for candidate in picked if candidate.seq),
        checked_by_model=answer is not None,
    )


def _pieces(chat: Chat, reach: Reach) -> list[Candidate]:
    labels = labels_of(chat.bot)
    sheet = read_memory(chat, every_day=True).sheet
    lasting_last = sorted(sheet.items(), key=lambda item: item[0].day is None)
    return [
        Candidate(piece, labels.get(slot.field, fact.label), slot)
        for slot, fact in lasting_last
        if reach.covers(slot, fact.sources)
        for piece in pieces_of(fact.value)
    ]


def _summary_lines(chat: Chat, reach: Reach) -> list[Candidate]:
    summary = None if reach.person else summary_of(chat)
    return [Candidate(line) for line in summary.known + summary.discussing] if summary else []


def _rows(chat: Chat, reach: Reach, command: Message) -> list[Candidate]:
    rules = chat_rules(chat, reach.person).filter(replaced_at=None)
    traits = traits_to_forget(chat, reach, command).filter(replaced=False)
    stored = list(stored_by_tools(chat, reach).items())
    return [
        *(Candidate(trait.value, trait.label, row=trait.id) for trait in traits),
        *(Candidate(one_line(rule.text)[:500], rule.title, row=rule.id) for rule in rules),
        *(Candidate(one_line(words)[:500], row=row.id) for row, words in stored[-RECENT_MESSAGES:]),
    ]


def _messages(chat: Chat, reach: Reach, before: int) -> list[Candidate]:
    messages = dialog_of(chat).filter(Q(role=Message.Role.USER) | Q(operator__isnull=False), HAS_WORDS, seq__lt=before)
    if reach.person:
        messages = messages.filter(person=reach.person)
    recent = list(messages.order_by("-seq")[:RECENT_MESSAGES])
    return [Candidate(one_line(message.content)[:500], seq=message.seq) for message in reversed(recent)]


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
    labels, others = (
        {candidate.kind for candidate in picked if candidate.slot},
        [candidate for candidate in picked if not candidate.slot],
    )
    return (picked, picks.words) if len(labels) <= MOST_LABELS_PICKED and len(others) <= MOST_OTHERS_PICKED else None
