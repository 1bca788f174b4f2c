from django.apps import AppConfig

from apps.accounts.signals import account_deleting, member_demoted, member_leaving
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver

SYNC = "billing.sync"
CANCEL = "billing.cancel"
REMIND = "billing.remind"
WARN = "billing.warn"
HAND_OVER = "billing.hand_over"


class BillingConfig(AppConfig):
    name = "apps.billing"

    def ready(self) -> None:
        register_job(SYNC, "apps.billing.payments.sync.sync_job", queue="background", deadline=120)
        register_job(CANCEL, "apps.billing.payments.cancelling.cancel_job", queue="background", deadline=120)
        register_job(REMIND, "apps.billing.emails.remind_job", queue="background", deadline=300)
        register_job(WARN, "apps.billing.emails.warn_job", queue="background", deadline=300)
        register_job(HAND_OVER, "apps.billing.emails.hand_over_job", queue="background", deadline=300)
        register_routine("apps.billing.payments.sync.reconcile", every=600)
        register_routine("apps.billing.metering.settle_abandoned", every=30)
        register_receiver(member_leaving, "apps.billing.payments.cancelling.cancel_for_member")
        register_receiver(member_demoted, "apps.billing.payments.cancelling.cancel_for_demoted")
        register_receiver(account_deleting, "apps.billing.payments.cancelling.cancel_for_account")
        register_receiver(member_leaving, "apps.billing.sharing.hand_over")
        register_receiver(member_demoted, "apps.billing.sharing.hand_over")
