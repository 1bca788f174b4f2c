"""Messages that a limit leaves unanswered. The chat is told once, and the messages still reach memory."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.assistant import notices
from apps.assistant.prefaces import store_unfinished
from apps.billing.allowance import start_of, this_month, used_up
from apps.billing.daily_share import DailyShare
from apps.billing.entitlements import Entitlements
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.pausing import paused_bots
from apps.bots.problems import report
from apps.chats.channels import holds_back_prompts
from apps.chats.daily_cap import use_chat_daily_quota
from apps.chats.daily_share import share_of
from apps.chats.locking import LockedChat, committing
from apps.chats.models import Chat, Message
from apps.chats.outbox import mark_answered, store_reply
from apps.core.jobs.enqueue import enqueue_within
from apps.core.jobs.leases import Lease
from apps.llm.routes import route_for
from apps.memory.apps import UPDATE_MEMORY
from apps.schedules.misses import count_miss
from apps.schedules.models import Schedule
from apps.schedules.timing import Repeat

DAILY_CAP = "limit_daily"
SHARE = "limit_share"
RATE = "limit_rate"
HELD_BACK = "held_back"  # By the chat's channel, and only for a scheduled prompt.
MEMORY_WAITS_SECONDS = 3600  # Refused messages can come in a flood, and are cheaper to read in full batches.
MESSAGES_PER_REPLY = 20  # How far back a busy group is searched for the bot's replies.


def limit_on(chat: Chat, new: list[Message], allowed: Entitlements) -> str:
    """The limit that keeps the bot from answering, or "". The allowance is finally enforced at the model call."""
    if new[0].over_cap:
        return DAILY_CAP
    if allowed.suspended:
        return "limit_suspended"
    if allowed.may_have_paused_bots and chat.bot_id in paused_bots(chat.workspace_id, allowed):
        return "limit_bots"
    if new[0].is_trigger and holds_back_prompts(chat):
        return HELD_BACK
    # A chat that already hit a limit is checked up front, so that it does not see "typing…" and then no reply.
    cause = chat.limit and used_up(allowed, for_a_reply=True)
    if cause and not route_for(chat.workspace_id, Purpose.REPLY).own_key:
        return cause
    return RATE if _is_too_fast(chat) else ""


def share_for(chat: Chat, new: list[Message]) -> DailyShare | None:
    """Whose share a turn counts against. A user's own reminder counts, and a schedule of the owner's does not."""
    if new[0].is_trigger and (new[0].broadcast or not _is_users_own(new[0])):
        return None
    return share_of(chat, new)


def spent_share(chat: Chat, new: list[Message], allowed: Entitlements) -> DailyShare | None:
    """The first sender's share, if it is spent. Checked up front, and only in a chat that has met this limit."""
    share = share_for(chat, new[:1]) if chat.limit == SHARE else None
    if not (share and share.is_used_up(allowed, for_a_reply=True)) or share.is_exempt():
        return None
    return None if route_for(chat.workspace_id, Purpose.REPLY, allowed).own_key else share


def skip_over_limit(chat: Chat, new: list[Message], lease: Lease, limit: str, allowed: Entitlements) -> Message | None:
    """Skip messages that hit a limit, and return the notice if one is due. Some may be left for the next turn."""
    # A one-off schedule never fires again, and a channel that holds one back has no notice of its own.
    if limit == HELD_BACK or (new[0].is_trigger and _schedule_of(new[0]).filter(repeat=Repeat.ONCE).exists()):
        with committing(chat, lease) as locked_chat:
            return notify_missed_schedule(locked_chat, new[0])
    if new[0].broadcast:
        told = None
    elif limit == DAILY_CAP:  # The cap is per sender, so each sender gets a notice.
        told = next((message for message in new if message.over_cap == Message.Cap.FIRST_OVER), None)
    elif limit == SHARE:
        told = new[-1]
    else:
        told = None if chat.limit == limit and _told_since(chat, start_of(this_month())) else new[-1]
    with committing(chat, lease) as locked_chat:
        if limit == SHARE and not _mark_over_share(locked_chat, new):
            told = None
        if new[0].is_trigger:
            count_miss(new[0])
        if allowed.memory:
            enqueue_within(UPDATE_MEMORY, chat.id, chat.workspace_id, delay=MEMORY_WAITS_SECONDS)
        notice = notices.FOR_LIMIT[limit](chat.bot.language)
        unfinished = None if new[0].broadcast else store_unfinished(locked_chat, new, notice)
        if told is None:
            mark_answered(locked_chat, new[-1])
            return unfinished
        if limit != DAILY_CAP:
            Chat.objects.filter(id=chat.id).update(limit=limit, limit_told_at=timezone.now())
        if limit in (RATE, SHARE):  # Workspace-wide limits are shown in a banner instead.
            sender = told.person_id if limit == SHARE and chat.is_group else None
            report(chat.bot, Problem.Area.REPLY, limit, chat_id=chat.id, about=sender)
        return unfinished or store_reply(locked_chat, notice, answers=told, kind=Message.Kind.NOTICE)


def notify_missed_schedule(chat: LockedChat, trigger: Message) -> Message:
    """Tell the chat that a scheduled prompt failed, quoting a user's own prompt so that it still reminds them."""
    count_miss(trigger)
    text = notices.SCHEDULE_FAILED(chat.bot.language) + f"\n\n⏰ {trigger.text}" * _is_users_own(trigger)
    unfinished = store_unfinished(chat, [trigger], text)
    return unfinished or store_reply(chat, text, answers=trigger, kind=Message.Kind.LISTING)


def clear_limit(chat: LockedChat) -> None:
    """Clear the chat's limit after a turn passes, so that the chat is notified of the next limit that it hits."""
    if chat.limit:
        Chat.objects.filter(id=chat.id).update(limit="", limit_told_at=None)


def limit_hit_by(message: Message, reply: Message | None) -> str:
    """The limit that kept `message` from being answered, or "". Valid only right after waiting for its reply."""
    if message.kind != Message.Kind.DIALOG or (reply and reply.kind != Message.Kind.NOTICE):
        return ""
    passed = Chat.objects.filter(id=message.chat_id, answered_seq__gte=message.seq)
    limits = passed.values_list("limit", flat=True)
    return next((DAILY_CAP if message.over_cap and limit != SHARE else limit for limit in limits), "")


def _mark_over_share(chat: LockedChat, theirs: list[Message]) -> bool:
    """Keeps one sender's messages from costing anybody else tokens. Returns whether their day's notice is still due."""
    Message.objects.filter(id__in=[message.id for message in theirs]).update(over_cap=Message.Cap.OVER)
    Chat.objects.filter(id=chat.id).update(limit=SHARE)
    return use_chat_daily_quota(chat, f"notice of {chat.bot.daily_share}% to {theirs[0].person_id}", a_day=1)


def _is_users_own(trigger: Message) -> bool:
    return _schedule_of(trigger).exclude(source=None).exists()


def _schedule_of(trigger: Message) -> QuerySet[Schedule]:
    """The trigger's schedule. The queryset is empty for a broadcast or a deleted schedule."""
    return Schedule.objects.filter(id__in=[trigger.scheduled], chat=trigger.chat_id)


def _told_since(chat: Chat, moment: datetime) -> bool:
    return chat.limit_told_at is not None and chat.limit_told_at >= moment


def _is_too_fast(chat: Chat) -> bool:
    """Whether the chat is over its replies per minute. A chat that was told so waits out a full minute."""
    most, minute_ago = settings.CHAT_MESSAGES_PER_MINUTE, timezone.now() - timedelta(minutes=1)
    if chat.limit == RATE:
        return _told_since(chat, minute_ago)
    if chat.last_seq <= 2 * most:
        return False
    recent = Message.objects.filter(chat=chat, seq__gt=chat.last_seq - most * MESSAGES_PER_REPLY)
    return recent.filter(kind=Message.Kind.DIALOG, answers_seq__isnull=False, sent_at__gt=minute_ago).count() >= most
