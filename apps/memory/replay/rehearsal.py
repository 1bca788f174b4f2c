"""Trying a memory prompt on a few chats. Their memory, the bot and its fields stay as they are."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_memory
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.memory.fields import Choices, planned_layout
from apps.memory.models import Draft, Entry, Replay
from apps.memory.replay.schedule import advance
from apps.memory.replay.sheets import load_sheet
from apps.memory.sheet import Layout, Line, Slot, lines_on
from apps.memory.store import Reading, read_memory

MOST_CHATS = 5
SHOWN_DAYS = 2


@dataclass(frozen=True)
class Pair:
    """One slot under the saved prompt and under the rehearsed one. A side is None if its prompt has no such line."""

    about: str
    day: date | None
    old: Line | None
    new: Line | None

    @property
    def differs(self) -> bool:
        return (self.old.value if self.old else "") != (self.new.value if self.new else "")


@dataclass(frozen=True)
class Comparison:
    draft: Draft
    pairs: list[Pair]  # Empty until the draft is done.

    @property
    def telling(self) -> list[Pair]:
        """The pairs with a value on either side, and new fields even without one."""
        return [pair for pair in self.pairs if pair.old is None or pair.old.value or pair.differs]

    @property
    def differences(self) -> int:
        return sum(pair.differs for pair in self.pairs)


@transaction.atomic
def rehearse(
    *,
    bot: Bot,
    by: Member,
    memory_prompt: str,
    chat_ids: Collection[UUID],
    choices: Choices,
) -> Replay:
    """Replaces the member's earlier rehearsal of this bot."""
    require_memory(by.workspace)
    if not 0 < len(set(chat_ids)) <= MOST_CHATS:
        raise Refusal(_("Choose from 1 to %(most)d chats.") % {"most": MOST_CHATS}, field="chats")
    chats = Chat.objects.filter(bot=bot, id__in=chat_ids)
    if len(chats) < len(set(chat_ids)):
        raise Refusal(_("One of these chats does not exist in this bot."), field="chats")
    layout = planned_layout(bot, memory_prompt, choices)
    mine = {"workspace": by.workspace, "bot": bot, "member": by, "kind": Replay.Kind.REHEARSAL}
    Replay.objects.filter(**mine).delete()
    replay = Replay.objects.create(**mine, memory_prompt=memory_prompt, fields=layout.fields)
    Draft.objects.bulk_create(Draft(workspace=by.workspace, replay=replay, chat=chat) for chat in chats)
    advance(replay)
    return replay


def comparisons_of(replay: Replay) -> list[Comparison]:
    drafts = Draft.objects.filter(replay=replay).select_related("chat__bot").order_by("-chat__last_message_at")
    layout = Layout.of(replay.memory_prompt, replay.fields)
    return [Comparison(draft, _pairs(draft, layout) if draft.status == Draft.Status.DONE else []) for draft in drafts]


def _pairs(draft: Draft, layout: Layout) -> list[Pair]:
    """The lasting values, and the last few days for which either side has any."""
    dated = Entry.objects.filter(chat=draft.chat, day__isnull=False).order_by("-day").values_list("day", flat=True)
    old = read_memory(draft.chat, also=dated.distinct()[:SHOWN_DAYS])
    new = Reading(old.day, layout, load_sheet(draft.sheet), {}).with_names()
    days = sorted({slot.day for slot in (*old.sheet, *new.sheet) if slot.day}, reverse=True)[:SHOWN_DAYS] or [old.day]
    olds, news, names = _lines(old, days), _lines(new, days), {**old.layout.names, **new.layout.names}
    slots = sorted({**news, **olds}, key=lambda slot: days.index(slot.day or days[0]))
    return [Pair(names[s.subject] if s.subject else "", s.day, olds.get(s), news.get(s)) for s in slots]


def _lines(reading: Reading, days: list[date]) -> dict[Slot, Line]:
    return {line.slot: line for day in days for line in lines_on(day, reading.sheet, reading.layout)}
