"""Starting and following a replay of all a bot's chats, which is a rebuild or a fill."""

from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_memory
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.database import fetch
from apps.core.errors import Conflict, Refusal
from apps.core.paging import pages
from apps.memory.models import Draft, Replay
from apps.memory.replay.schedule import advance
from apps.memory.sheet import Layout

CHATS_AT_ONCE = 2000

# FOR KEY SHARE does not block messages. It only keeps a chat from being deleted before its draft is stored.
_KEEP_CHATS = "SELECT id FROM chats_chat WHERE id = ANY(%(ids)s) FOR KEY SHARE"


@dataclass(frozen=True)
class Tally:
    total: int
    done: int
    failed: int
    filled: int

    @property
    def ended(self) -> int:
        return self.done + self.failed


def start_replay(*, bot: Bot, by: Member, kind: Replay.Kind, layout: Layout) -> Replay:
    require_memory(by.workspace)
    owner = {"workspace": by.workspace}
    try:
        with transaction.atomic():
            replays_of(bot, kind).exclude(status=Replay.Status.RUNNING).delete()
            prompt = {"memory_prompt": bot.memory_prompt, "fields": layout.fields}
            replay = Replay.objects.create(**owner, **prompt, bot=bot, member=by, kind=kind)
            for chats in pages(chats_with_history(bot).only("created_at"), "created_at", "id", size=CHATS_AT_ONCE):
                kept = fetch(_KEEP_CHATS, {"ids": [chat.id for chat in chats]})
                Draft.objects.bulk_create(Draft(**owner, replay=replay, chat_id=one) for (one,) in kept)
            if not Draft.objects.filter(replay=replay).exists():
                raise Refusal(_("This bot has no chats to read yet."))
            advance(replay)
    except IntegrityError:
        raise Conflict(
            _("This bot's memory is already being rebuilt or filled. Wait for that, or cancel it.")
        ) from None
    return replay


def replays_of(bot: Bot, kind: Replay.Kind) -> QuerySet[Replay]:
    """Starting a rebuild or a fill deletes the earlier ones of its kind."""
    return Replay.objects.filter(bot=bot, kind=kind)


def tally_of(replay: Replay) -> Tally:
    counts = Draft.objects.filter(replay=replay).aggregate(
        total=Count("*"),
        done=Count("id", filter=Q(status=Draft.Status.DONE)),
        failed=Count("id", filter=Q(status=Draft.Status.FAILED)),
        with_values=Count("id", filter=Q(filled=True)),
    )
    return Tally(counts["total"], counts["done"], counts["failed"], counts["with_values"])


def drafts_with_errors(replay: Replay) -> QuerySet[Draft]:
    """The drafts that failed, or are waiting to retry after a failure."""
    drafts = Draft.objects.filter(replay=replay, status__in=[Draft.Status.FAILED, Draft.Status.RUNNING])
    return drafts.exclude(cause="").select_related("chat")


def chats_with_history(bot: Bot) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot, answered_seq__gt=0)
