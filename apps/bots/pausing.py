"""Which bots keep running when a workspace has more than its plan allows: those an owner chose, then the oldest.

Pauses are computed and never stored, so nothing has to be updated when a plan changes.
"""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.bots.models import Bot
from apps.core.errors import Refusal


def paused_bots(workspace_id: UUID, allowed: Entitlements) -> set[UUID]:
    bots = Bot.objects.filter(workspace=workspace_id).order_by("-kept", "created_at", "id")
    return set(bots.values_list("id", flat=True)[allowed.limits.bots :])


@transaction.atomic
def keep_bots(*, by: Member, bot_ids: Collection[UUID]) -> None:
    require(by, Member.Role.OWNER)
    Workspace.objects.select_for_update(no_key=True).get(id=by.workspace_id)
    chosen, most = set(bot_ids), entitlements_of(by.workspace).limits.bots
    if Bot.objects.filter(id__in=chosen).count() < len(chosen):
        raise Refusal(_("One of these bots does not exist in this workspace."), field="bots")
    if len(chosen) > most:
        raise Refusal(_("Choose at most %(most)d.") % {"most": most}, field="bots", code="bot_limit")
    Bot.objects.filter(kept=True).exclude(id__in=chosen).update(kept=False)
    Bot.objects.filter(id__in=chosen).update(kept=True)
