"""A bot's digest: when it is due, and its figures. No model takes part."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.attention import inbox
from apps.attention.models import Digest, Item, Notification
from apps.attention.notifying import mailed_owners, notify, recipients_of
from apps.billing.entitlements import entitlements_of, require_plus
from apps.bots.access import lock_bot
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss, report
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.core.jobs.isolation import isolated
from apps.core.standby import only_when_live
from apps.core.text import one_line, shorten
from apps.memory.models import Entry, Source
from apps.memory.sheet import Line
from apps.schedules.timing import Timing

MOST_SILENT_DAYS = 365
NAMED = 10
VALUES_OF_A_CHAT = 3
LONGEST_VALUE = 50
AT_ONCE = 200


@dataclass(frozen=True)
class Some:
    """A count, and the first few of what was counted."""

    count: int
    shown: list[Any]

    @classmethod
    def of(cls, rows: QuerySet[Any]) -> "Some":
        return cls(rows.count(), list(rows[:NAMED]))

    @property
    def more(self) -> int:
        return self.count - len(self.shown)


@dataclass(frozen=True)
class Change:
    chat: Chat
    values: str


@dataclass(frozen=True)
class Figures:
    since: datetime
    until: datetime
    silent_days: int
    active: int
    new: Some
    silent: Some
    open_items: Some
    changes: Some

    @property
    def is_empty(self) -> bool:
        return not (self.active or self.silent.count or self.open_items.count)


def digest_of(bot: Bot) -> Digest:
    return Digest.objects.filter(bot=bot).first() or Digest(workspace_id=bot.workspace_id, bot=bot)


@transaction.atomic
def set_digest(*, bot: Bot, values: Mapping[str, Any]) -> Digest:
    """Switching it off works on every plan."""
    if values.get("repeat") != Digest.Repeat.NEVER:
        require_plus(bot.workspace)
    # The bot's lock keeps two first saves apart, and the row's keeps a digest that is going out from being undone.
    digest = Digest.objects.filter(bot=lock_bot(bot)).select_for_update().first() or digest_of(bot)
    if digest.repeat == Digest.Repeat.NEVER:
        digest.last_at = None
    vars(digest).update(values)
    if digest.time.tzinfo:
        raise Refusal(_("Give the time of day without an offset: it is the bot's own."), field="time")
    digest.next_at = _next_at(digest)
    digest.save()
    return digest


def follow_zone(bot: Bot, changed: Collection[str]) -> None:
    for digest in Digest.objects.filter(bot=bot).select_related("bot") if "time_zone" in changed else ():
        Digest.objects.filter(bot=bot).update(next_at=_next_at(digest))


def start_of_the_next(digest: Digest) -> datetime:
    return digest.last_at or timezone.now() - timedelta(days=1 if digest.repeat == Digest.Repeat.DAILY else 7)


def figures_of(bot: Bot, since: datetime, until: datetime) -> Figures:
    days = digest_of(bot).silent_days
    real = channel_names(is_test=False, is_imported=False)
    chats, silence = Chat.objects.filter(bot=bot, channel__in=real, dormant=False), timedelta(days=days)
    active = chats.filter(last_message_at__gt=since)
    silent = chats.filter(last_message_at__gt=since - silence, last_message_at__lte=until - silence)
    said_then = Source.objects.filter(entry=OuterRef("id"), message__sent_at__gt=since)
    changed = Entry.objects.filter(Exists(said_then), updated_at__gt=since, updated_at__lte=until)
    with_changes = Some.of(active.filter(Exists(changed.filter(chat=OuterRef("id")))).order_by("-last_message_at"))
    ranked = changed.filter(chat__in=with_changes.shown).alias(
        place=Window(RowNumber(), partition_by="chat", order_by="-updated_at")
    )
    latest = list(ranked.filter(place__lte=VALUES_OF_A_CHAT).select_related("field"))
    changes = [Change(chat, _in_words(one for one in latest if one.chat_id == chat.id)) for chat in with_changes.shown]
    items: QuerySet[Item] = inbox.items().filter(bot=bot).select_related("chat", "message__person")
    return Figures(
        since=since,
        until=until,
        silent_days=days,
        active=active.count(),
        new=Some.of(chats.filter(created_at__gt=since, created_at__lte=until).order_by("-created_at")),
        silent=Some.of(silent.order_by("last_message_at")),
        open_items=Some.of(items.order_by("-created_at")),
        changes=Some(with_changes.count, changes),
    )


def _in_words(entries: Iterable[Entry]) -> str:
    lines = (Line(one.slot, one.field.label if one.field else one.label, one.value) for one in entries)
    return "; ".join(shorten(one_line(str(line)), LONGEST_VALUE) for line in lines)


@only_when_live
def start_digests() -> None:
    due = Digest.objects.filter(next_at__lte=timezone.now(), bot__deleted=False).order_by("next_at")
    for bot_id, workspace_id in due.values_list("bot", "workspace")[:AT_ONCE]:
        with isolated(bot_id), scope(workspace=workspace_id), transaction.atomic():
            still_due = Digest.objects.filter(bot=bot_id, next_at__lte=timezone.now()).select_related("bot__workspace")
            for digest in still_due.select_for_update(of=["self"], skip_locked=True):
                _start(digest)


def _start(digest: Digest) -> None:
    bot, now = digest.bot, timezone.now()
    if entitlements_of(bot.workspace).memory:
        recipients = mailed_owners() if digest.via == Digest.Via.EMAIL else recipients_of(bot)
        notify(bot, Notification.Kind.DIGEST, recipients, since=start_of_the_next(digest), created_at=now)
        if recipients:
            dismiss(bot, cause="nobody_to_tell")
        else:
            report(bot, Problem.Area.ATTENTION, "nobody_to_tell")
    digest.last_at, digest.next_at = now, _next_at(digest)
    digest.save()


def _next_at(digest: Digest) -> datetime | None:
    if digest.repeat == Digest.Repeat.NEVER:
        return None
    timing = Timing(digest.repeat, time=digest.time, weekdays=(digest.weekday,))
    return timing.next_after(timezone.now(), digest.bot.zone)
