"""Switching a webhook off for its owners, and telling them."""

from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse

from apps.accounts.emails import write_to_owners
from apps.accounts.models import Member
from apps.bots.models import Bot, Problem
from apps.bots.problems import report
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.core.mail import public_address
from apps.integrations.models.webhooks import Webhook
from apps.integrations.webhooks.setup import TELL


@requires_transaction
def switch_off(webhook: Webhook, cause: str) -> None:
    Webhook.objects.filter(id=webhook.id).update(enabled=False, cause=cause)
    dismiss_problems(webhook, "webhook_failing")
    report_problem(webhook, cause, webhook.bot_id)
    enqueue(TELL, webhook.id, webhook.workspace_id)


def withdraw_from(member: Member, was: Member.Role | None = None) -> None:
    """An address that a former owner chose may be their own, and would go on getting everybody's messages."""
    for webhook in Webhook.objects.filter(chosen_by=member).order_by("id").select_for_update(no_key=True):
        Webhook.objects.filter(id=webhook.id).update(chosen_by=None)
        switch_off(webhook, "webhook_owner_left")


def tell_owners(lease: Lease) -> bool:
    if webhook := Webhook.objects.filter(id=lease.subject).exclude(cause="").select_related("workspace").first():
        bot = _bots(webhook, webhook.bot_id).first()
        link = public_address(reverse("webhook", args=[bot.id, webhook.id])) if bot else ""
        write_to_owners(lease, "webhook_off", webhook=webhook, link=link)
    return False


def report_problem(webhook: Webhook, cause: str, bot_id: UUID | None) -> None:
    for bot in _bots(webhook, bot_id):
        report(bot, Problem.Area.WEBHOOKS, cause, webhook.host, about=webhook.host)


def dismiss_problems(webhook: Webhook, *causes: str) -> None:
    """With no causes, all of them."""
    its = Problem.objects.filter(
        bot__in=_bots(webhook, webhook.bot_id), area=Problem.Area.WEBHOOKS, detail=webhook.host
    )
    (its.filter(cause__in=causes) if causes else its).delete()


def _bots(webhook: Webhook, only: UUID | None) -> QuerySet[Bot]:
    bots = Bot.objects.filter(workspace=webhook.workspace_id).order_by("created_at")
    return bots.filter(id=only) if only else bots
