"""What ends when a member is removed or gets a lower role, in the words that confirm it."""

from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import Entitlements
from apps.billing.models import IN_GOOD_STANDING, Subscription
from apps.billing.payments.objects import OVER
from apps.billing.sharing import lenders
from apps.bots.models import Bot, Link
from apps.imports.models import Account
from apps.llm.former_owners import keys_of

Role = Member.Role


class Endings:
    def __init__(self, allowed: Entitlements) -> None:
        self.allowed = allowed
        self.payer = Subscription.objects.exclude(status__in=OVER).values_list("payer", flat=True).first()
        self.has_links = Link.objects.filter(bot__in=Bot.objects.all(), member=None).exists()

    def of_role(self, member: Member, role: Role) -> list[str]:
        ends = []
        if member.is_owner and role != Role.OWNER:
            if member.user_id == self.payer:
                ends.append(self._payment())
            if self.allowed.may_have_own_keys and keys_of(member).exists():
                ends.append(_("The provider keys that this member added are removed."))
            ends += self.of_allowance(member)
        if member.can_edit and role == Role.VIEWER and self.has_links:
            ends.append(_("Every invite link of the bots gets a new address, and the old addresses stop working."))
        return ends

    def of_removal(self, member: Member) -> list[str]:
        ends = self.of_role(member, Role.VIEWER)
        if member.user_id == self.payer and not member.is_owner:
            ends.insert(0, self._payment())
        if Account.objects.filter(member=member).exists():
            ends.append(_("The Telegram accounts that this member syncs are signed out."))
        return ends

    def of_allowance(self, member: Member) -> list[str]:
        if member.user_id != self.allowed.lender:
            return []
        if lenders().exclude(id=member.id).exists():
            return [] if self.allowed.memory else [_("The workspace moves to another owner's Free allowance.")]
        return [_("On Free, the bots then need an own provider key, or stop until another owner lends an allowance.")]

    def _payment(self) -> str:
        if self.allowed.basis != "subscription":
            return _("This cancels the subscription.")
        if self.allowed.status in IN_GOOD_STANDING:
            return _("This cancels the subscription. Plus stays until the end of the paid period.")
        return _("This cancels the subscription. The last payment is missing, so Plus ends at once.")
