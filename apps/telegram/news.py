"""Telling a bot's owners and admins, once each, that it has stopped answering, and that it is back."""

from datetime import timedelta
from uuid import UUID

from django.core.cache import cache
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.accounts.emails import write_to_owners
from apps.accounts.models import Workspace
from apps.attention.models import Notification
from apps.attention.notifying import admins_of, notify
from apps.attention.wording import Letter
from apps.billing.entitlements import entitlements_of
from apps.billing.payments.cancelling import is_still_charged
from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat
from apps.core import standby
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.mail import public_address
from apps.llm.refusals import OF_A_KEY
from apps.telegram.apps import BACK, STOPPED, TELL_NEWS
from apps.telegram.models import StateNews
from apps.telegram.state import OF_TELEGRAM, State, state_of, states_of

WORKSPACES_AT_A_TIME = 25
SECONDS_BETWEEN_LOOKS = 30
SETTLING = timedelta(minutes=2)
# A restart or a short outage brings these about and ends them, so they are told only once they have lasted.
PATIENCE = dict.fromkeys(("failing", "no_poller", "no_worker", "conflict", *OF_A_KEY), SETTLING)
PATIENCE |= dict.fromkeys(("model_key", "model_quota", "model_region", "model_missing", "model_redirect"), SETTLING)
PATIENCE |= {"connecting": timedelta(minutes=15), "no_admin": timedelta(hours=1), "unreachable": timedelta(hours=1)}
HAVE_THEIR_OWN_EMAIL = ("limit_replies", "limit_tokens", *OF_A_KEY)

_CURSOR = "state_news:last_workspace"


@standby.only_when_live
def look_for_news() -> None:
    """Goes round the workspaces a few at a time. Most causes, such as a plan that ends, come with no event."""
    with_bots = Workspace.objects.filter(Exists(Bot.objects.filter(workspace=OuterRef("id"))))
    workspaces = list(with_bots.filter(id__gt=cache.get(_CURSOR, UUID(int=0))).order_by("id")[:WORKSPACES_AT_A_TIME])
    cache.set(_CURSOR, workspaces[-1].id if len(workspaces) == WORKSPACES_AT_A_TIME else UUID(int=0), timeout=None)
    for workspace in workspaces:
        with isolated(workspace.id), scope(workspace=workspace.id):
            if any(news.seen != _stop_in(state) or _is_untold(news) for state, news in _states_with_news(workspace)):
                enqueue_unless_backing_off(TELL_NEWS, workspace.id, workspace.id)


def tell_news(lease: Lease) -> bool:
    """One email covers all of a workspace's bots, because they often stop for the same reason."""
    if standby.is_on() or (workspace := Workspace.objects.filter(id=lease.subject).first()) is None:
        return False
    pairs = _states_with_news(workspace)
    for state, news in pairs:
        _note(state, news)
    due = [(state, news) for state, news in pairs if _has_lasted(news)]
    for state, news in due:
        if bool(news.told_admins) != state.is_stopped:
            _tell_admins(state, news)
    for has_stopped, template in ((True, "bots_stopped"), (False, "bots_back")):
        fresh = [(state, news) for state, news in due if state.is_stopped == has_stopped and _owners_are_behind(news)]
        if listed := [(state, _link(state)) for state, _news in fresh if state.code not in HAVE_THEIR_OWN_EMAIL]:
            first = listed[0][0]
            charged = first.code == "suspended" and is_still_charged(workspace)
            write_to_owners(lease, template, workspace=workspace, bots=listed, name=first.bot.name, charged=charged)
        for _state, news in fresh:
            news.told_owners = news.seen
            StateNews.objects.filter(bot=news.bot_id).update(told_owners=news.seen)
    if any(_is_untold(news) for _state, news in pairs):
        raise RetryLater(SECONDS_BETWEEN_LOOKS)
    return False


def letter_for(notification: Notification) -> Letter | None:
    """None if it is no longer so."""
    bot = notification.bot
    state = state_of(bot, entitlements_of(bot.workspace))
    if state.is_stopped != (notification.kind == STOPPED):
        return None
    if not state.is_stopped:
        return Letter("", "✅ " + _("%(name)s is answering again") % {"name": bot.name})
    heading = "⚠️ " + _("%(name)s is not answering") % {"name": bot.name}
    return Letter("", f"{heading}\n\n{state.cause.explanation}\n{_link(state)}".strip())


def _states_with_news(workspace: Workspace) -> list[tuple[State, StateNews]]:
    """Leaves out drafts: bots that have no token, and that nobody outside the playground has written to."""
    real_chats = Chat.objects.filter(bot=OuterRef("id"), channel__in=channel_names(is_test=False, is_imported=False))
    bots = list(Bot.objects.only("workspace_id", "name", "access", "model").annotate(is_used=Exists(real_chats)))
    states, known = states_of(bots, entitlements_of(workspace)), StateNews.objects.in_bulk()
    return [
        (states[bot.id], known.get(bot.id) or StateNews(workspace=workspace, bot=bot))
        for bot in bots
        if states[bot.id].username or bot.is_used or bot.id in known
    ]


def _note(state: State, news: StateNews) -> None:
    if news.seen == _stop_in(state):
        return
    if not state.username and news.seen in OF_TELEGRAM:  # Taking a broken bot off Telegram does not bring it back.
        news.told_owners = news.told_admins = ""
    news.seen, news.seen_since = _stop_in(state), timezone.now()
    news.save()


def _stop_in(state: State) -> str:
    return state.code if state.is_stopped else ""


def _is_untold(news: StateNews) -> bool:
    return _owners_are_behind(news) or bool(news.seen) != bool(news.told_admins)


def _owners_are_behind(news: StateNews) -> bool:
    """An email about a limit or a key says what brings the bot back, which another cause makes untrue."""
    if news.told_owners in HAVE_THEIR_OWN_EMAIL and news.seen not in HAVE_THEIR_OWN_EMAIL:
        return True
    return bool(news.seen) != bool(news.told_owners)


def _has_lasted(news: StateNews) -> bool:
    """A cause that comes and goes must also stay away for a while, or each turn would be an email."""
    until_back = SETTLING if news.told_admins in PATIENCE else timedelta()
    return timezone.now() - news.seen_since >= (PATIENCE.get(news.seen, timedelta()) if news.seen else until_back)


@transaction.atomic
def _tell_admins(state: State, news: StateNews) -> None:
    news.told_admins = news.seen
    StateNews.objects.filter(bot=news.bot_id).update(told_admins=news.seen)
    if state.code not in ("bad_token", "unreachable"):
        notify(state.bot, STOPPED if state.is_stopped else BACK, admins_of(state.bot))


def _link(state: State) -> str:
    return public_address(reverse("health", args=[state.bot.id]))
