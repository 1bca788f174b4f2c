"""A chat beside its memory, kept current by polling. The playground and a chat's page both show one."""

from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.db.models import Count, Max, Q
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django_htmx.http import reswap

from apps.accounts.models import Member
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.bots.problems import recent_problems
from apps.bots.validators import at_most
from apps.chats.audience import is_shut_out
from apps.chats.buttons import pressable_in
from apps.chats.dialog import in_order
from apps.chats.direct_messages import CHANNEL_ADMINS
from apps.chats.models import Chat, Message, Reaction
from apps.chats.polled import draft_of
from apps.core.jobs.enqueue import is_pending
from apps.dashboard.access import MemberRequest
from apps.dashboard.frames import in_zone, warnings_of
from apps.knowledge.documents import documents_of
from apps.knowledge.rules import rules_of
from apps.knowledge.sending import documents_behind, files_of
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.failures import skips_of, update_delay_of
from apps.memory.history import Change, steps_of, versions_of
from apps.memory.inspection import inspect_memory, quotes_in
from apps.memory.models import Memory
from apps.memory.profile import profile_in, speakers_of
from apps.memory.sheet import Slot
from apps.notebook.notes import notes_of
from apps.schedules.cancelling import timers_in

SHOWN_MESSAGES = 100
SHOWN_SKIPS = 5
SHOWN_OF_TOOLS = 10
RECENT_VERSIONS = 5


class MessageForm(forms.Form):
    text = forms.CharField(
        validators=[at_most(LONGEST_MESSAGE)], error_messages={"required": _("Write something first.")}
    )


@dataclass(frozen=True)
class PollState:
    """Enough of a chat's state to tell whether its page is out of date."""

    unanswered: bool
    remembering: bool
    stamp: str

    @property
    def is_busy(self) -> bool:
        return self.unanswered or self.remembering


def poll_state_of(chat: Chat) -> PollState:
    # Check for pending work before reading its results, so that polling never stops before the last result.
    due = Message.objects.filter(Q(seq__gt=chat.answered_seq, addressed=True) | Q(delivery="pending"), chat=chat)
    work = due.aggregate(unanswered=Max("seq", filter=Q(addressed=True)), sending=Count("*"))
    remembering = is_pending(UPDATE_MEMORY, chat.id)
    version = Memory.objects.filter(chat=chat).values_list("version", flat=True).first()
    stalled = remembering and update_delay_of(chat) is not None
    problem = recent_problems(chat.bot).values_list("at", flat=True).first()
    marks = (chat.last_seq, chat.epoch, version, work["sending"], remembering, stalled, problem and problem.timestamp())
    return PollState(work["unanswered"] is not None, remembering and not stalled, "-".join(map(str, marks)))


def conversation(chat: Chat, pulse: PollState, *, around: int | None = None) -> dict[str, Any]:
    """The template context for a chat: its latest messages, or those around the seq `around`."""
    messages = Message.objects.filter(chat=chat).select_related("person").order_by("-seq")
    last = None if around is None else max(around + SHOWN_MESSAGES // 2, SHOWN_MESSAGES)
    newest_first = list((messages.filter(seq__lte=last) if last else messages)[: SHOWN_MESSAGES + 1])
    shown, skips = in_order(newest_first[:SHOWN_MESSAGES]), skips_of(chat)
    latest_skips = list(skips[:SHOWN_SKIPS])
    files = files_of(shown)
    return {
        "chat": chat,
        "pulse": pulse,
        "shut_out": is_shut_out(chat),
        "draft": _draft(chat, pulse),
        "dialog": shown,
        "shown_seqs": {message.seq for message in shown},
        "earlier": newest_first[-1].seq if len(newest_first) > SHOWN_MESSAGES else None,
        "later": last + 1 if last and last < chat.last_seq else None,
        "last_reply_at": max((message.sent_at for message in shown if message.trace), default=None),
        "sent_files": files,
        "sent_documents": documents_behind(file for some in files.values() for file in some),
        "pressable": pressable_in(shown) if chat.channel_type.is_test else {},
        "thumbs": _thumbs(shown),
        "operators": {
            CHANNEL_ADMINS: _("An admin of the channel"),
            **dict(Member.objects.values_list("id", "user__email")),
        },
        "skipped": set(skips.filter(message__in=shown).values_list("message_id", flat=True)) if latest_skips else (),
        "skips": latest_skips,
        "skip_count": skips.count() if len(latest_skips) == SHOWN_SKIPS else len(latest_skips),
        "stall": update_delay_of(chat),
        "memory": inspect_memory(chat),
        "quotes": quotes_in(shown),
        "profile": profile_in(chat, speakers_of(shown)),
        "chat_rules": rules_of(chat.bot, chat),
        "chat_documents": documents_of(chat.bot, chat),
        "chat_timers": timers_in(chat)
        .filter(broadcast=False)
        .select_related("schedule__bot", "schedule__chat")[:SHOWN_OF_TOOLS],
        "chat_notes": notes_of(chat).only("title")[:SHOWN_OF_TOOLS],
        "changed": _changed_since(chat, max((m.seq for m in shown if m.addressed), default=0)),
    }


def update(request: MemberRequest, chat: Chat, form: MessageForm, **context: Any) -> HttpResponse:
    """The answer to a poll, or to a message sent without leaving the page."""
    pulse = poll_state_of(chat)
    if not form.is_bound and pulse.stamp == request.GET.get("stamp"):
        if draft := _draft(chat, pulse):
            return reswap(in_zone(request, "chat/_draft", chat.bot, draft=draft), "none")
        return HttpResponse(status=204)  # A swap would drop the reader's place and selection.
    context |= conversation(chat, pulse) | warnings_of(chat.bot)
    return in_zone(request, "chat/_update", chat.bot, status=422 if form.errors else 200, form=form, **context)


def _draft(chat: Chat, pulse: PollState) -> str:
    return draft_of(chat) if pulse.unanswered and chat.channel_type.is_test else ""


def _thumbs(messages: list[Message]) -> dict[Any, str]:
    thumbs: dict[Any, str] = {}
    counts = Reaction.objects.filter(message__in=messages).values_list("message", "liked").annotate(count=Count("*"))
    for message_id, liked, count in counts:
        thumbs[message_id] = f"{thumbs.get(message_id, '')} {'👍' if liked else '👎'}{count if count > 1 else ''}"
    return thumbs


def _changed_since(chat: Chat, seq: int) -> dict[Slot, Change]:
    """What each slot held before message `seq`, and what it holds now."""
    changes: dict[Slot, Change] = {}
    for step in steps_of(chat, list(versions_of(chat).filter(seq__gte=seq)[:RECENT_VERSIONS])):
        # Steps come newest first, so keep the first `new` seen.
        changes |= {c.slot: replace(c, new=changes.get(c.slot, c).new) for c in step.changes}
    return changes
