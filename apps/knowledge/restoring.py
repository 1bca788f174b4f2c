"""Putting a replaced rule back in force, in place of the rules that contradict it."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.core.errors import Conflict
from apps.knowledge.models import Rule
from apps.knowledge.rules import check_room, replace_rules


def rivals_of(rule: Rule) -> list[Rule]:
    """The rules in force that have taken a replaced rule's place, directly or through others."""
    if not rule.replaced_at:
        return []
    found = [_in_force_for(rule.successor)]
    if not rule.chat_id:
        found += map(_in_force_for, Rule.objects.filter(bot=rule.bot_id, chat=None, overrides=rule))
        if rule.overrides and not rule.overrides.replaced_at:
            found.append(rule.overrides)
    return [rival for rival in dict.fromkeys(found) if rival]


def rules_suspending(rule: Rule) -> QuerySet[Rule]:
    """The chats' own rules that hold there in place of this bot-wide one."""
    suspending = Rule.objects.filter(bot=rule.bot_id, overrides=rule, chat__isnull=False, replaced_at=None)
    return suspending.select_related("chat").order_by("-created_at")


@transaction.atomic
def restore_rule(*, rule: Rule, keep_both: bool = False, seen: Collection[UUID] | None = None) -> list[Rule]:
    """Put the rule back in force, and return the rivals that gave way. `seen` are those that the member was shown.

    A chat's rule only suspends a bot-wide rival in that chat.
    """
    require_plus(rule.workspace)
    # One at a time for a bot, or two rules of one chain could both take the place of its last.
    Bot.objects.select_for_update(no_key=True).filter(id=rule.bot_id).values_list("id").first()
    try:
        rule.refresh_from_db()
    except Rule.DoesNotExist:
        raise Http404 from None
    rivals = rivals_of(rule)
    if seen is not None and any(rival.id not in seen for rival in rivals):
        raise Conflict(_("Another rule has taken this one's place meanwhile. Look at it below, and choose again."))
    giving_way = [] if keep_both else rivals
    for rival in giving_way:
        if rival.chat_id == rule.chat_id:
            replace_rules([rival.id], rule)
        else:
            rule.overrides = rival
    check_room(rule)
    rule.replaced_at = rule.successor = None
    rule.save(update_fields=["replaced_at", "successor", "overrides"])
    return giving_way


def _in_force_for(rule: Rule | None) -> Rule | None:
    """The rule itself, or the last of those that replaced it in turn, if that is in force."""
    passed = set()
    while rule and rule.replaced_at and rule not in passed:
        passed.add(rule)
        rule = rule.successor
    return rule if rule and not rule.replaced_at else None
