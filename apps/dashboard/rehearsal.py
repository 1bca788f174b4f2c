"""The panel under the memory prompt that tries it on real chats. The page around it keeps what was typed."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse, QueryDict

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Message
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, page
from apps.dashboard.bot_form import BotForm
from apps.dashboard.field_switches import posted_switches
from apps.dashboard.forms import cleaned
from apps.dashboard.frames import in_zone
from apps.memory.models import Replay
from apps.memory.people import Query, find_chats
from apps.memory.replay.drafting import REHEARSED_MESSAGES
from apps.memory.replay.rehearsal import MOST_CHATS, comparisons_of, rehearse

OFFERED = 6
TICKED_AT_FIRST = 3


@dataclass(frozen=True)
class Offer:
    chat: Chat
    ticked: bool


def chats_to_offer(bot: Bot, search: str = "", ticked: Collection[UUID] | None = None) -> list[Offer]:
    """The ticked chats, then the latest that match, then playgrounds."""
    spoken = Exists(Message.objects.filter(chat=OuterRef("id"), kind=Message.Kind.DIALOG, addressed=True))
    real, *tests = (
        list(find_chats(bot, [], Query(q=search, channel=channel)).filter(spoken)[:OFFERED])
        for channel in ("", *channel_names(is_test=True))
    )
    trial = [chat_id for found in tests for chat_id in found]
    if ticked is None:
        ticked = (real or trial)[:TICKED_AT_FIRST]
    ids = list(dict.fromkeys([*ticked, *real, *trial[:1]]))
    chats = Chat.objects.filter(bot=bot).in_bulk(ids)
    return [Offer(chats[chat_id], chat_id in ticked) for chat_id in ids if chat_id in chats]


@action()
def find_chats_to_rehearse(request: MemberRequest, bot: Bot) -> HttpResponse:
    data = cleaned(request.POST)
    return in_zone(request, "prompts/_chats", bot, offered=chats_to_offer(bot, data.get("q", "")[:200], _ticked(data)))


@action()
def start_rehearsal(request: MemberRequest, bot: Bot) -> HttpResponse:
    data = cleaned(request.POST)
    form, switches = BotForm(data, bot, ["memory_prompt"]), posted_switches(data, bot)
    try:
        if not form.is_valid():
            raise Refusal(" ".join(map(str, form.errors["memory_prompt"])))
        replay = rehearse(bot=bot, by=request.member, chat_ids=_ticked(data), choices=switches.choices, **form.values)
    except Refusal as refusal:
        return in_zone(request, "prompts/_rehearsal", bot, error=refusal.detail)
    return _results(request, replay)


@page
def rehearsal(request: MemberRequest, replay: Replay) -> HttpResponse:
    if replay.kind != Replay.Kind.REHEARSAL:
        raise Http404
    return _results(request, replay)


def _results(request: MemberRequest, replay: Replay) -> HttpResponse:
    context: dict[str, Any] = {
        "replay": replay,
        "comparisons": comparisons_of(replay),
        "most_messages": REHEARSED_MESSAGES,
    }
    return in_zone(request, "prompts/_rehearsal", replay.bot, **context)


def _ticked(data: QueryDict) -> list[UUID]:
    with suppress(ValueError):
        return [UUID(chat_id) for chat_id in data.getlist("chats")[: 10 * MOST_CHATS]]
    return []
