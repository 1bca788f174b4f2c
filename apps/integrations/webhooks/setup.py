from apps.accounts.signals import member_demoted, member_leaving
from apps.attention.signals import item_opened
from apps.chats.signals import message_received, message_written
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.memory.signals import version_written
from apps.privacy.registry import register_personal_data
from apps.privacy.signals import erasure_requested

SEND = "webhooks.send"
TELL = "webhooks.tell"


def register_webhooks() -> None:
    here = "apps.integrations.webhooks"
    register_personal_data(f"{here}.personal_data.WebhookData")
    register_job(SEND, f"{here}.sending.send_due", queue="background", deadline=600)
    register_job(TELL, f"{here}.switching.tell_owners", queue="background", deadline=300)
    register_routine(f"{here}.sending.start_due", every=5)
    register_routine(f"{here}.log.prune_log", every=600)
    register_receiver(message_received, f"{here}.events.note_received")
    register_receiver(message_written, f"{here}.events.note_written")
    register_receiver(version_written, f"{here}.events.note_version")
    register_receiver(item_opened, f"{here}.events.note_item")
    register_receiver(erasure_requested, f"{here}.events.note_erasure")
    register_receiver(member_leaving, f"{here}.switching.withdraw_from")
    register_receiver(member_demoted, f"{here}.switching.withdraw_from")
