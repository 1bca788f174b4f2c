from django.apps import AppConfig

from apps.accounts.signals import member_leaving
from apps.chats.signals import forward_arriving, forward_stored, quote_arriving
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.privacy.registry import register_personal_data

ERASE_COPIES = "erase_copies"


class PrivacyConfig(AppConfig):
    name = "apps.privacy"

    def ready(self) -> None:
        from apps.bots.retention import RETENTION

        register_personal_data("apps.privacy.personal_data.ChatData")
        register_job(RETENTION, "apps.privacy.retention.job.apply_retention", queue="background", deadline=1800)
        register_job(ERASE_COPIES, "apps.privacy.copies.erase_copies_job", queue="background", deadline=1800)
        register_routine("apps.privacy.retention.job.start_everywhere", every=600)
        register_receiver(member_leaving, "apps.privacy.removal.delete_test_chats")
        register_receiver(quote_arriving, "apps.privacy.quotes.is_gone")
        register_receiver(forward_arriving, "apps.privacy.new_forwards.without_erased")
        register_receiver(forward_stored, "apps.privacy.new_forwards.note_received")
