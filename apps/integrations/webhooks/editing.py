"""Saving and deleting webhooks. Only owners may, since a webhook sends everybody's words out of the workspace."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.billing.entitlements import require_plus
from apps.bots.models import Bot, of_a_deleted_bot
from apps.core.database import purge
from apps.core.errors import Refusal
from apps.integrations.models.webhooks import CHOOSABLE, Delivery, Webhook
from apps.integrations.outbound.addresses import check_url
from apps.integrations.webhooks.log import make_due
from apps.integrations.webhooks.posting import new_secret
from apps.integrations.webhooks.switching import dismiss_problems

MOST_WEBHOOKS = 10
OLD_SECRET_LASTS = timedelta(hours=24)


def webhooks() -> QuerySet[Webhook]:
    return Webhook.objects.exclude(of_a_deleted_bot(Webhook)).order_by("created_at")


def create_webhook(*, values: Mapping[str, Any], by: Member) -> Webhook:
    """`values` holds `url` and `events`, and may hold `bot_id` and `enabled`."""
    require(by, Member.Role.OWNER)
    require_plus(by.workspace)
    checked = _checked(values, by)
    with transaction.atomic():
        _lock_as_an_owner(by)
        if webhooks().count() >= MOST_WEBHOOKS:
            raise Refusal(_("A workspace can have ten webhooks. Delete one first."), code="too_many")
        return Webhook.objects.create(workspace=by.workspace, secret=new_secret(), chosen_by=by, **checked)


def edit_webhook(*, webhook: Webhook, values: Mapping[str, Any], by: Member) -> Webhook:
    """With a new address, or once it is switched on, whatever waited is sent at once."""
    require(by, Member.Role.OWNER)
    changed = _checked({name: value for name, value in values.items() if value != getattr(webhook, name)}, by)
    if "url" in changed:
        require_plus(by.workspace)
    with transaction.atomic():
        _lock_as_an_owner(by)
        webhook = _locked(webhook)
        if starts_afresh := "url" in changed or changed.get("enabled"):
            changed |= {"failures": 0, "failing_since": None}
            if "url" in changed or webhook.chosen_by_id is None:
                changed["chosen_by_id"] = by.id
        if changed.get("enabled"):
            changed["cause"] = ""
        if starts_afresh and changed.get("enabled", webhook.enabled):
            dismiss_problems(webhook)
        vars(webhook).update(changed)
        webhook.save()
        if starts_afresh:
            make_due(webhook, Delivery.objects.filter(state=Delivery.State.WAITING))
    return webhook


@transaction.atomic
def replace_secret(*, webhook: Webhook, by: Member) -> Webhook:
    """For a day, events carry both signatures, so the receiver can be changed at leisure."""
    require(by, Member.Role.OWNER)
    webhook = _locked(webhook)
    webhook.old_secret, webhook.old_secret_until = webhook.secret, timezone.now() + OLD_SECRET_LASTS
    webhook.secret = new_secret()
    webhook.save()
    return webhook


@transaction.atomic
def delete_webhook(*, webhook: Webhook, by: Member) -> None:
    require(by, Member.Role.OWNER)
    dismiss_problems(_locked(webhook))
    purge(Webhook.objects.filter(id=webhook.id))


def _checked(values: Mapping[str, Any], by: Member) -> dict[str, Any]:
    checked = dict(values)
    if "events" in values:
        checked["events"] = [event for event, _label in CHOOSABLE if event in values["events"]]
        if not checked["events"]:
            raise Refusal(_("Choose at least one event."), field="events")
    if values.get("bot_id") and not Bot.objects.filter(id=values["bot_id"]).exists():
        raise Refusal(_("This workspace has no such bot."), field="bot_id")
    if "url" in values:
        check_url(by.workspace_id, values["url"])
    return checked


def _lock_as_an_owner(by: Member) -> None:
    """Checking an address takes seconds, in which its owner may have been removed or demoted."""
    Workspace.objects.select_for_update(no_key=True).get(id=by.workspace_id)
    if (member := Member.objects.filter(id=by.id).first()) is None:
        raise Http404
    require(member, Member.Role.OWNER)


def _locked(webhook: Webhook) -> Webhook:
    if found := Webhook.objects.filter(id=webhook.id).select_for_update(no_key=True).first():
        return found
    raise Http404
