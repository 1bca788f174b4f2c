"""Whether a bot works, and how much it is used."""

from contextlib import suppress

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.bots.parked import retry_parked
from apps.bots.problems import dismiss_one
from apps.chats.activity import activity_of, typical_seconds
from apps.chats.models import Message
from apps.chats.outbox import has_sent_anything, send_again, stuck_of, undelivered_of
from apps.chats.reactions import reactions_of
from apps.dashboard.access import MemberRequest, action, go_back, page
from apps.dashboard.charts import bar_chart
from apps.dashboard.forms import id_from, number_from
from apps.dashboard.frames import bot_page, in_zone
from apps.memory.models import Skip
from apps.telegram.health import reconnect
from apps.telegram.state import state_of
from apps.telegram.tokens import ForeignWebhook
from apps.telegram.watching import check_now

PERIODS = (7, 30, 90)
SHOWN = 10


@page
def health(request: MemberRequest, bot: Bot) -> HttpResponse:
    period = asked if (asked := number_from(request.GET, "days") or 0) in PERIODS else 30
    totals = activity_of(bot, period)
    days, undelivered = [total.day for total in totals], list(undelivered_of(bot)[: SHOWN + 1])
    context = {
        "period": period,
        "periods": PERIODS,
        "sums": {name: sum(getattr(total, name) for total in totals) for name in ("messages", "likes", "dislikes")},
        "today": totals[-1],
        "seconds": typical_seconds(totals),
        "charts": [
            bar_chart(_("Messages to the bot"), days, [total.messages for total in totals]),
            bar_chart(_("Active people"), days, [total.people for total in totals]),
            bar_chart(_("Reply time, seconds"), days, [typical_seconds([total]) for total in totals]),
        ],
        "undelivered": undelivered[:SHOWN],
        "more_undelivered": len(undelivered) > SHOWN,
        "stuck": stuck_of(bot).count(),
        "has_sent": bool(undelivered) or has_sent_anything(bot),
        "skipping_chats": Skip.objects.filter(chat__bot=bot, message__withheld=False).values("chat").distinct().count(),
        "disliked": reactions_of(bot, liked=False)[:SHOWN],
    }
    return bot_page(request, "health", bot, "health", **context)


@page
def telegram_state(request: MemberRequest, bot: Bot) -> HttpResponse:
    """The webhook's state, loaded separately so that the health page does not wait for Telegram."""
    shown, webhook = state_of(bot, request.entitlements), check_now(bot)
    state = state_of(bot, request.entitlements)
    response = in_zone(request, "_webhook", bot, webhook=webhook, state=state)
    if state.code != shown.code:  # The page's header was drawn before Telegram was asked.
        response["HX-Refresh"] = "true"
    return response


@action()
def reconnect_bot(request: MemberRequest, bot: Bot) -> HttpResponse:
    # Only a page that named the other service may replace it. An older page is reloaded, and then names it.
    with suppress(ForeignWebhook):
        reconnect(bot=bot, replace_webhook=request.POST.get("state") == "elsewhere")
    return redirect("health", bot.id)


@action()
def dismiss_problems(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    shown = id_from(request.POST, "problem")
    if not (shown and dismiss_one(bot=bot, occurrence=shown)):
        messages.info(request, _("Nothing was dismissed: the problem has happened again, or has already gone."))
    return go_back(request)


@action()
def retry_work(request: MemberRequest, bot: Bot) -> HttpResponse:
    retry_parked(bot=bot)
    messages.success(request, _("The work is being tried again."))
    return redirect("health", bot.id)


@action()
def resend(request: MemberRequest, message: Message) -> HttpResponse:
    send_again(message=message)
    messages.success(request, _("The reply is being sent again."))
    return redirect("health", message.chat.bot_id)
