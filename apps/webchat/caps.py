"""How much visitors may write. Anybody can pose as many visitors, so addresses and the whole bot have caps too."""

from django.utils.translation import gettext_lazy as _

from apps.billing.allowance import gauges_of
from apps.billing.entitlements import entitlements_of
from apps.billing.models import Purpose
from apps.bots.endings import Success
from apps.bots.problems import succeeded
from apps.chats.daily_cap import use_bot_daily_quota
from apps.core.database import requires_transaction
from apps.core.errors import Refusal
from apps.llm.routes import route_for
from apps.webchat.models import WebChat
from apps.webchat.visitors import Visitor

USUAL_BOT_CAPS = (20, 1000)  # The least and the most that a plan gives.
LARGEST_USUAL_ADDRESS_CAP = 150
FORGETS_A_DAY = 20

_TOLD = {
    "web_visitor_cap": _("You have reached today's limit of messages. Please come back tomorrow."),
    "web_address_cap": _("Too many messages have come from your network today. Please come back tomorrow."),
    "web_bot_cap": _("This chat has reached today's limit of messages. Please come back tomorrow."),
    "web_allowance_cap": _("This chat has reached this month's limit of messages. Please come back later."),
}


class CapReached(Refusal):
    """Its `code` is a key of `bots.causes.EXPLANATIONS`."""

    def __init__(self, cause: str) -> None:
        super().__init__(str(_TOLD[cause]), code=cause)


def daily_caps_of(web_chat: WebChat) -> dict[str, int]:
    """The caps in force. Unless set, the bot gets a tenth of the month's replies, and an address half of that."""
    least, most = USUAL_BOT_CAPS
    bot_cap = web_chat.bot_cap or min(max(entitlements_of(web_chat.workspace).limits.replies // 10, least), most)
    address_cap = web_chat.address_cap or min((bot_cap + 1) // 2, LARGEST_USUAL_ADDRESS_CAP)
    return {"visitor_cap": web_chat.visitor_cap, "address_cap": address_cap, "bot_cap": bot_cap}


def is_saving_allowance(web_chat: WebChat) -> bool:
    allowed = entitlements_of(web_chat.workspace)
    is_reached = any(gauge.percent >= web_chat.allowance_cap for gauge in gauges_of(allowed))
    return is_reached and not route_for(web_chat.workspace_id, Purpose.REPLY, allowed).own_key


@requires_transaction
def count_message(web_chat: WebChat, visitor: Visitor, network: str, *, needs_the_model: bool) -> None:
    """Raises CapReached. The caller's transaction must then roll back, so that a refused message counts nowhere."""
    if needs_the_model and is_saving_allowance(web_chat):
        raise CapReached("web_allowance_cap")
    counted = {"visitor_cap": visitor.external_id, "address_cap": network, "bot_cap": ""}
    for name, cap in daily_caps_of(web_chat).items():
        if not use_bot_daily_quota(web_chat.bot, f"web {name} {counted[name]}", a_day=cap):
            raise CapReached(f"web_{name}")
    if needs_the_model:
        succeeded(web_chat.bot, Success.WEB_MESSAGE_TAKEN)


def count_forgetting(visitor: Visitor) -> bool:
    """Returns whether this "/forget WHAT" is one of the few a day that pass every cap."""
    return use_bot_daily_quota(visitor.bot, f"web forgetting {visitor.external_id}", a_day=FORGETS_A_DAY)
