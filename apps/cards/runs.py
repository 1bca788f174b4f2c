"""Starts and stops the runs that make cards, and keeps their statistics."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone
from django_scopes import scope

from apps.billing.entitlements import entitlements_of, require_plus
from apps.billing.models import Purpose, Usage
from apps.bots.models import Ability, Bot
from apps.cards.apps import MAKE_CARDS
from apps.cards.deck import LockedDeck, last_night, lock_deck
from apps.cards.models import Deck, Reread, Run
from apps.cards.unread import mark_for_reading, seqs_to_pass, unread_chats
from apps.chats.models import Chat
from apps.core import standby
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.isolation import isolated

UNFINISHED = (Run.Status.PENDING, Run.Status.RUNNING)
CHATS_AT_ONCE = 20

_NOT_PROGRESS = ("id", "workspace", "bot", "trigger", "status", "created_at", "finished_at")


def runs_of(bot: Bot) -> QuerySet[Run]:
    return Run.objects.filter(bot=bot).order_by("-created_at")


@transaction.atomic
def ask_for_cards(bot: Bot, ranges: Iterable[tuple[UUID, int, int]], trigger: Run.Trigger) -> None:
    """Have these (chat id, first seq, last seq) ranges read, even if the bot's cards ability is off."""
    mark_for_reading(_enqueue_and_lock(bot), ranges)
    if _wants_a_run(bot) if trigger == Run.Trigger.NIGHT else unread_chats(bot).exists():
        start_run(bot=bot, trigger=trigger)


def skipped_in(bot: Bot) -> QuerySet[Reread]:
    return Reread.objects.filter(chat__bot=bot, reason=Reread.Reason.SKIPPED)


@transaction.atomic
def start_run(*, bot: Bot, trigger: Run.Trigger = Run.Trigger.MEMBER, retry_skipped: bool = False) -> Run:
    """Queue a run. If one is under way, at most one more waits behind it."""
    if trigger == Run.Trigger.MEMBER:
        require_plus(bot.workspace)
    _enqueue_and_lock(bot)
    if retry_skipped:
        skipped_in(bot).update(reason=Reread.Reason.CHANGED)
    defaults = {"workspace_id": bot.workspace_id, "trigger": trigger}
    return Run.objects.get_or_create(bot=bot, status=Run.Status.PENDING, defaults=defaults)[0]


def _enqueue_and_lock(bot: Bot) -> LockedDeck:
    """Enqueue the job and lock the deck. The lock order is job, then deck, as in the job itself."""
    enqueue(MAKE_CARDS, bot.id, bot.workspace_id)
    return lock_deck(bot)


def stop_runs(*, bot: Bot) -> None:
    """Stop the bot's runs. What was read is kept, and the next run resumes from there."""
    unfinished = Run.objects.filter(bot=bot, status__in=UNFINISHED)
    unfinished.update(status=Run.Status.STOPPED, cause="", finished_at=timezone.now())


@standby.only_when_live
def start_nightly() -> None:
    """Start each bot's nightly run. A run missed while the service was down starts when it is back."""
    nights = dict(Deck.objects.values_list("bot", "night"))
    bots = Bot.objects.filter(Q(tools__contains=[Ability.CARDS]) | Q(id__in=Deck.objects.values("bot")))
    for bot in bots.select_related("workspace").defer("system_prompt", "memory_prompt"):
        with isolated(bot.id):
            if bot.id in nights and nights[bot.id] >= last_night(bot):
                continue
            with scope(workspace=bot.workspace_id), transaction.atomic():
                if bot.id in nights and _wants_a_run(bot):
                    start_run(bot=bot, trigger=Run.Trigger.NIGHT)
                Deck.objects.filter(id=lock_deck(bot).id).update(night=last_night(bot))


def current_run(bot_id: UUID) -> Run | None:
    """Return the run that is under way, or else start the pending one."""
    runs = Run.objects.filter(bot=bot_id, bot__deleted=False, status__in=UNFINISHED).select_related("bot", "workspace")
    if (run := runs.order_by("-status").first()) is None or run.status == Run.Status.RUNNING:
        return run
    runs.filter(id=run.id).update(status=Run.Status.RUNNING, counted_at=Now(), expected=seqs_to_pass(run.bot))
    return runs.filter(id=run.id).first()


def remaining_chats(run: Run, chats: QuerySet[Chat]) -> Iterator[Chat]:
    """Yield `chats`, ordered by creation, from the run's current chat on. If that was erased, from the first."""
    place = Chat.objects.filter(id=run.chat_id).values_list("created_at", "id").first() if run.chat_id else None
    onward = Q(created_at__gt=place[0]) | Q(created_at=place[0], id__gte=place[1]) if place else Q()
    while some := list(chats.filter(onward)[:CHATS_AT_ONCE]):
        yield from some
        onward = Q(created_at__gt=some[-1].created_at) | Q(created_at=some[-1].created_at, id__gt=some[-1].id)


def count_error(run: Run, cause: str) -> None:
    run.errors[cause] = run.errors.get(cause, 0) + 1


def note_wait(run: Run, cause: str, *, is_an_error: bool = False) -> None:
    if is_an_error:
        count_error(run, cause)
    save_progress(run, cause)


def save_progress(run: Run, cause: str = "") -> None:
    """Save the run's progress. Calls are counted from usage rows, so failed and interrupted ones are included."""
    calls = Usage.objects.filter(bot_id=run.bot_id, purpose=Purpose.CARDS, at__gt=run.counted_at)
    spent = calls.aggregate(
        n=Count("*"), tokens=Sum(F("input_tokens") + F("output_tokens")), cost=Sum("cost"), at=Max("at")
    )
    if spent["n"]:
        run.calls, run.tokens, run.counted_at = run.calls + spent["n"], run.tokens + spent["tokens"], spent["at"]
        run.cost = (run.cost or Decimal()) + spent["cost"] if spent["cost"] else run.cost
    run.cause = cause
    names = [field.name for field in Run._meta.fields if field.name not in _NOT_PROGRESS]
    Run.objects.filter(id=run.id).update(**{name: getattr(run, name) for name in names})


def finish(run: Run, status: Run.Status, cause: str = "") -> None:
    save_progress(run, cause)
    Run.objects.filter(id=run.id, status__in=UNFINISHED).update(status=status, finished_at=timezone.now())


def _wants_a_run(bot: Bot) -> bool:
    """Whether a nightly run is due. After a member stops a run, only a member or an import starts the next."""
    latest = runs_of(bot).values_list("status", flat=True).first()
    if latest in (Run.Status.STOPPED, *UNFINISHED) or not entitlements_of(bot.workspace).memory:
        return False
    return unread_chats(bot).exists()
