"""Whether a bot answers people now, and if not, why. It is read from what is stored, so that every page can show it."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _
from redis import RedisError

from apps.accounts.models import Member
from apps.billing.entitlements import Entitlements
from apps.bots.causes import EXPLANATIONS
from apps.bots.models import Bot, UserAccess
from apps.bots.pausing import paused_bots
from apps.core import standby
from apps.core.jobs.heartbeat import unserved_queues
from apps.llm.readiness import obstacle_to_replies
from apps.telegram.models import Connection, poller_is_missing


@dataclass(frozen=True)
class Cause:
    label: Promise  # A few words, for a badge.
    explanation: Promise
    remedy: str = ""  # Which button parts/state.html offers.
    look: str = "bad"


_NOT_RECEIVING, _NO_MODEL, _USED_UP = _("Gets no messages"), _("The model does not answer"), _("Monthly limit reached")

OF_TELEGRAM = {
    "bad_token": Cause(_("Token no longer works"), EXPLANATIONS["telegram_token"], "token"),
    "elsewhere": Cause(_("Messages go elsewhere"), EXPLANATIONS["telegram_elsewhere"], "reconnect"),
    "unset": Cause(
        _NOT_RECEIVING, _("Telegram does not know where to deliver messages. Reconnect the bot."), "reconnect"
    ),
    "refused": Cause(_NOT_RECEIVING, EXPLANATIONS["telegram_webhook"], "reconnect"),
    "failing": Cause(
        _NOT_RECEIVING,
        _("Telegram cannot deliver messages to this service. If reconnecting does not help, tell whoever runs it."),
        "reconnect",
    ),
    "connecting": Cause(
        _("Not receiving yet"), _("Telegram has not yet confirmed where to deliver messages."), "reconnect", "warning"
    ),
    "no_poller": Cause(
        _NOT_RECEIVING,
        _("The part of this service that fetches messages from Telegram has stopped. Tell whoever runs it."),
        "support",
    ),
    "conflict": Cause(_("Messages go elsewhere"), EXPLANATIONS["telegram_conflict"], "token"),
    "unreachable": Cause(
        _("Telegram cannot be reached"),
        _("This service cannot reach Telegram. If Telegram itself works, tell whoever runs this service."),
        "support",
        "warning",
    ),
    "no_admin": Cause(
        _("Answers nobody"),
        _("This bot answers only its admins, and has none who can write to it."),
        "admin",
        "warning",
    ),
}
_MODEL_FAILURES = ("key", "quota", "region", "missing", "redirect")
CAUSES = {
    "answering": Cause(_("Answering"), _("This bot is answering in Telegram."), look="good"),
    "disconnected": Cause(_("Not on Telegram"), _("This bot is not connected to Telegram."), "connect", ""),
    **OF_TELEGRAM,
    "standby": Cause(
        _("On standby"),
        _("This is a restored copy on standby, so it does not ask Telegram for this bot's messages."),
        look="warning",
    ),
    "suspended": Cause(_("Suspended"), EXPLANATIONS["limit_suspended"], "support"),
    "paused": Cause(_("Paused"), _("This bot is paused, because there are more bots than your plan allows."), "bots"),
    "no_worker": Cause(
        _("Not answering"),
        _("The part of this service that writes replies has stopped. Tell whoever runs it."),
        "support",
    ),
    "no_allowance": Cause(
        _("No allowance"), _("This bot cannot answer until an owner lets the workspace use their Free allowance.")
    ),
    "limit_replies": Cause(_USED_UP, _("This month's replies are used up."), "usage"),
    "limit_tokens": Cause(_USED_UP, EXPLANATIONS["limit_tokens"], "usage"),
    "model_unset": Cause(_("No model"), EXPLANATIONS["model_unset"], "models"),
    **{f"model_{one}": Cause(_NO_MODEL, EXPLANATIONS[f"model_{one}"], "support") for one in _MODEL_FAILURES},
    **{
        f"own_model_{one}": Cause(_NO_MODEL, EXPLANATIONS[f"own_model_{one}"], "models")
        for one in (*_MODEL_FAILURES, "moved")
    },
}


@dataclass(frozen=True)
class State:
    bot: Bot
    code: str  # A key of CAUSES.
    username: str = ""  # Empty without a token.
    detail: str = ""  # The host of another service, or Telegram's own words.

    @property
    def cause(self) -> Cause:
        return CAUSES[self.code]

    @property
    def is_stopped(self) -> bool:
        """A bot without a token is not, because it may serve a web chat or the API."""
        return self.code not in ("answering", "disconnected")


def state_of(bot: Bot, entitlements: Entitlements) -> State:
    return states_of([bot], entitlements)[bot.id]


def states_of(bots: Iterable[Bot], entitlements: Entitlements) -> dict[UUID, State]:
    """The states of one workspace's bots, by id. The number of queries does not grow with theirs."""
    if not (bots := list(bots)):
        return {}
    connections = {one.bot_id: one for one in Connection.objects.filter(bot__in=bots).defer("token", "secret")}
    paused = paused_bots(bots[0].workspace_id, entitlements) if entitlements.may_have_paused_bots else set()
    no_poller, no_worker = bool(connections) and poller_is_missing(), _worker_is_missing()
    on_standby, of_the_model, without_admin = standby.is_on(), obstacle_to_replies(entitlements), _without_admin(bots)

    def state(bot: Bot, connection: Connection | None) -> State:
        # Only a bot's default model is known to be missing, and one that it has chosen may work.
        has_another_model = bot.model and of_the_model.endswith("model_missing")
        gravest_first = (
            entitlements.suspended and "suspended",
            bot.id in paused and "paused",
            connection and on_standby and "standby",
            connection and connection.obstacle(no_poller=no_poller),
            no_worker and "no_worker",
            not has_another_model and of_the_model,
            connection and bot.id in without_admin and "no_admin",
        )
        code = next((str(one) for one in gravest_first if one), "answering" if connection else "disconnected")
        if connection is None:
            return State(bot, code)
        return State(bot, code, connection.username, connection.trouble_detail if code == connection.trouble else "")

    return {bot.id: state(bot, connections.get(bot.id)) for bot in bots}


def _without_admin(bots: list[Bot]) -> set[UUID]:
    """Those that answer only their admins, and have none."""
    closed = {bot.id for bot in bots if bot.access == Bot.Access.ADMINS}
    roles = [Member.Role.OWNER, Member.Role.EDITOR]
    admins = UserAccess.objects.filter(bot__in=closed, blocked=False, member__role__in=roles)
    return closed - set(admins.values_list("bot", flat=True))


def _worker_is_missing() -> bool:
    try:
        return "replies" in unserved_queues()
    except RedisError:  # Workers get their jobs through Redis.
        return True
