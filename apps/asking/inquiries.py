"""Asking a question about everyone, and deleting it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import DurationField, ExpressionWrapper, F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.asking.apps import ANSWER, HOW_TO_ASK, LOW_ON_TOKENS, TOO_MANY
from apps.asking.models import LONGEST_QUESTION, Inquiry
from apps.billing.entitlements import entitlements_of, require_plus
from apps.billing.models import Purpose
from apps.bots.models import Bot
from apps.core import standby
from apps.core.database import purge
from apps.core.errors import Conflict, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.text import one_line, without_tokens
from apps.llm.routes import is_low_on_tokens, route_for
from apps.search.periods import EVER, periods_in

PURPOSE = Purpose.QUESTIONS
MOST_AT_ONCE = 2  # In a workspace.
MOST_PERIODS = 5
KEPT = timedelta(days=90)

REFUSALS = {
    HOW_TO_ASK: _("Write a question of up to 300 characters, such as: who mentioned knee pain this month?"),
    TOO_MANY: _("Other questions are being answered in this workspace. Ask again when one of them is done."),
    LOW_ON_TOKENS: _("This month's tokens are nearly used up, and the rest is kept for the bot's replies."),
}


def inquiries() -> QuerySet[Inquiry]:
    """Those of all the workspace's bots."""
    return Inquiry.objects.filter(bot__deleted=False).exclude(question="")


@transaction.atomic
def ask(
    *, bot: Bot, question: str, by: Member, all_time: bool = False, channel: str = "", external_id: str = ""
) -> Inquiry:
    """With a channel and an external id, the answer is also sent to that admin's chat."""
    require(by, Member.Role.EDITOR)
    require_plus(bot.workspace)
    standby.require_live()
    question = without_tokens(one_line(question))
    if len(question) > LONGEST_QUESTION or not any(map(str.isalnum, question)):
        raise Refusal(str(REFUSALS[HOW_TO_ASK]), field="question", code=HOW_TO_ASK)
    if is_low_on_tokens(route_for(bot.workspace_id, PURPOSE), entitlements_of(bot.workspace)):
        raise Conflict(str(REFUSALS[LOW_ON_TOKENS]), code=LOW_ON_TOKENS)
    Workspace.objects.select_for_update(no_key=True).get(id=bot.workspace_id)
    if inquiries().filter(finished_at=None).count() >= MOST_AT_ONCE:
        raise Conflict(str(REFUSALS[TOO_MANY]), code=TOO_MANY)
    today = timezone.localdate(timezone=bot.zone)
    periods = [] if all_time else periods_in(question, today)
    is_ever = any((one.first, one.last) == (EVER, today) for one in periods)
    inquiry = Inquiry.objects.create(
        workspace_id=bot.workspace_id,
        bot=bot,
        question=question,
        days=[] if is_ever else sorted([one.first, one.last] for one in periods[:MOST_PERIODS]),
        member=by,
        channel=channel,
        external_id=external_id,
    )
    enqueue(ANSWER, inquiry.id, bot.workspace_id)
    return inquiry


def erase(rows: QuerySet[Inquiry]) -> None:
    """Blanks them, which also stops their jobs. Deleting their rows here could deadlock with another chat's erasure."""
    rows.update(question="", words=[], channel="", external_id="")


def delete_inquiry(*, inquiry: Inquiry, by: Member) -> None:
    require(by, Member.Role.EDITOR)
    erase(Inquiry.objects.filter(id=inquiry.id))


def prune_inquiries() -> None:
    """A question is kept no longer than its bot keeps messages."""
    now = timezone.now()
    as_messages = ExpressionWrapper(F("bot__keep_messages_days") * timedelta(days=1), DurationField())
    is_old = Q(created_at__lt=now - KEPT) | Q(created_at__lt=now - as_messages)
    purge(Inquiry.objects.filter(is_old | Q(question="")))
