"""Which other bots a bot may consult."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.bots.models import Bot, Specialist
from apps.core.errors import Refusal
from apps.core.text import one_line, without_tokens

MOST_SPECIALISTS = 50
LONGEST_DESCRIPTION = 300


def specialists_of(bot: Bot) -> QuerySet[Specialist]:
    listed = Specialist.objects.filter(bot=bot, expert__deleted=False)
    return listed.select_related("expert").order_by("expert__created_at")


@transaction.atomic
def set_specialists(*, bot: Bot, descriptions: Mapping[UUID, str]) -> None:
    """Replaces the list. `descriptions` say when to call each bot."""
    if len(descriptions) > MOST_SPECIALISTS:
        raise Refusal(
            _("A bot can have at most %(most)d specialists.") % {"most": MOST_SPECIALISTS}, field="specialists"
        )
    if bot.id in descriptions:
        raise Refusal(_("A bot cannot be its own specialist."), field="specialists")
    found = Bot.objects.filter(id__in=[bot.id, *descriptions]).order_by("id").select_for_update(no_key=True)
    if len(found.values_list("id")) <= len(descriptions):
        raise Refusal(_("One of these bots does not exist in this workspace."), field="specialists")
    Specialist.objects.filter(bot=bot).delete()
    Specialist.objects.bulk_create(
        Specialist(workspace_id=bot.workspace_id, bot=bot, expert_id=one, description=without_tokens(one_line(text)))
        for one, text in descriptions.items()
    )
