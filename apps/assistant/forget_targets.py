"""Works out what "/forget WHAT" means. Words decide where they can; the model only adds rewordings."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from pydantic import BaseModel

from apps.assistant.forget_knowledge import stored_by_tools, traits_to_forget
from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.pausing import paused_bots
from apps.chats.daily_cap import take_one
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
ASKED_A_DAY = 10  # Commands pass every cap, so this is what keeps one chat from spending the month's tokens.
MOST_PIECES = 200
RECENT_MESSAGES = 25
# Forgetting cannot be undone, so an answer that sweeps wider than one fact plausibly does is ignored.
MOST_LABELS_PICKED = 2
MOST_OTHERS_PICKED = 8

_SCHEMA = object_schema(ids=list_schema({"type": "integer"}), words=list_schema({"type": "string"}))


class Picks(BaseModel):
    ids: list[int]
    words: list[str] = []


@dataclass(frozen=True)
class Thing:
    """A piece of an entry (it has a slot), a message (a seq), a rule or the like (a row) or a line of the summary."""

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
    named = [thing for thing in others if thing.row and asked.stated_in(f"{thing.label} {thing.text}")]
    answer = _ask_model(chat, what, ([] if found else pieces[-MOST_PIECES:]) + others)
    picked, words = answer or ([], [])
    found = found or [thing for thing in picked if thing.slot] or _closest(pieces, wanted)

    allowed = stems(" ".join([what, *(thing.text for thing in found + picked)]))
    return Target(
        asked=Keywords() if whole else asked,
        giveaways=Keywords.of(word for word in words if stems(word) <= allowed),
        labels=frozenset(piece.kind for piece in whole if piece.kind),
        pieces=frozenset((piece.slot, piece.text) for piece in found if piece.slot),
        summary_lines=frozenset(thing.text for thing in picked if not (thing.slot or thing.seq or thing.row)),
        rows=frozenset(thing.row for thing in [*picked, *named] if thing.row),
        seqs=frozenset(thing.seq for thing in picked if thing.seq),
        checked_by_model=answer is not None,
    )


def _pieces(chat: Chat, reach: Reach) -> list[Thing]:
    labels = labels_of(chat.bot)
    sheet = read_memory(chat, every_day=True).sheet
    lasting_last = sorted(sheet.items(), key=lambda item: item[0].day is None)
    return [
        Thing(piece, labels.get(slot.field, fact.label), slot)
        for slot, fact in lasting_last
        if reach.covers(slot, fact.sources)
        for piece in pieces_of(fact.value)
    ]


def _summary_lines(chat: Chat, reach: Reach) -> list[Thing]:
    summary = None if reach.person else summary_of(chat)
    return [Thing(line) for line in summary.known + summary.discussing] if summary else []


def _rows(chat: Chat, reach: Reach, command: Message) -> list[Thing]:
    rules = chat_rules(chat, reach.person).filter(replaced_at=None)
    traits = traits_to_forget(chat, reach, command).filter(replaced=False)
    stored = list(stored_by_tools(chat, reach).items())
    return [
        *(Thing(trait.value, trait.label, row=trait.id) for trait in traits),
        *(Thing(one_line(rule.text)[:500], rule.title, row=rule.id) for rule in rules),
        *(Thing(one_line(words)[:500], row=row.id) for row, words in stored[-RECENT_MESSAGES:]),
    ]


def _messages(chat: Chat, reach: Reach, before: int) -> list[Thing]:
    messages = dialog_of(chat).filter(Q(role=Message.Role.USER) | Q(operator__isnull=False), HAS_WORDS, seq__lt=before)
    if reach.person:
        messages = messages.filter(person=reach.person)
    recent = list(messages.order_by("-seq")[:RECENT_MESSAGES])
    return [Thing(one_line(message.content)[:500], seq=message.seq) for message in reversed(recent)]


def _closest(pieces: list[Thing], wanted: frozenset[str]) -> list[Thing]:
    """The pieces that share the most words with the request, if that is at least half of it."""
    near = {piece: stems(f"{piece.label} {piece.text}") for piece in pieces}
    shared = {piece: len(wanted & words) for piece, words in near.items() if mostly_within(wanted, words)}
    best = [piece for piece, count in shared.items() if count == max(shared.values())]
    # One shared word out of two is a coincidence: "green tea" is not "green apples".
    return [piece for piece in best if shared[piece] > 1 or wanted <= near[piece] or _is_named(piece, wanted)]


def _is_named(piece: Thing, wanted: frozenset[str]) -> bool:
    return bool(stems(piece.label)) and stems(piece.label) <= wanted


def _ask_model(chat: Chat, what: str, things: list[Thing]) -> tuple[list[Thing], list[str]] | None:
    if not things:
        return [], []
    allowed = entitlements_of(chat.workspace)
    if chat.bot_id in paused_bots(chat.workspace_id, allowed) or not take_one(chat, "forget", a_day=ASKED_A_DAY):
        return None
    lines = [f"{thing.label}: {thing.text}" if thing.label else thing.text for thing in things]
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
    picked = [things[number - 1] for number in set(picks.ids) if 1 <= number <= len(things)]
    labels, others = {thing.kind for thing in picked if thing.slot}, [thing for thing in picked if not thing.slot]
    return (picked, picks.words) if len(labels) <= MOST_LABELS_PICKED and len(others) <= MOST_OTHERS_PICKED else None
