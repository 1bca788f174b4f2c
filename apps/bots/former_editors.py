"""Closing the ways into a workspace's bots that a member had while they could edit them."""

from django.db.models import Q

from apps.accounts.models import Member
from apps.bots.access import NO_RIGHTS, accesses_to_review, unlist
from apps.bots.links import replace_invite_links
from apps.bots.models import CHANNEL_OF_LISTED_IDS, Bot, Link, Problem, UserAccess
from apps.bots.problems import report
from apps.core.database import requires_transaction


def withdraw_from_leaving(member: Member) -> None:
    if member.can_edit:
        _withdraw(member)


def withdraw_from_demoted(member: Member, was: Member.Role) -> None:
    if not member.can_edit:
        _withdraw(member)


@requires_transaction
def _withdraw(member: Member) -> None:
    """Their own accounts lose access. Others whom they let in may be real clients, so those are only marked."""
    bots = list(Bot.objects.order_by("id").select_for_update(no_key=True))
    Link.objects.filter(member=member).delete()
    for bot in bots:
        replace_invite_links(bot)
    accesses = UserAccess.objects.filter(bot__in=bots)
    for channel, external_id in {*accesses.filter(member=member).values_list("channel", "external_id")}:
        theirs = accesses.filter(Q(member=None) | Q(member=member), channel=channel, external_id=external_id)
        theirs.update(**NO_RIGHTS)
        for bot in Bot.objects.all() if channel == CHANNEL_OF_LISTED_IDS else ():
            unlist(bot, [external_id])
    accesses.filter(let_in_by=member, member=None).update(let_in_by=None, needs_review=True)
    for bot in Bot.objects.filter(access=Bot.Access.LISTED):
        if accesses_to_review(bot).exists():
            report(bot, Problem.Area.TELEGRAM, "access_to_review")
