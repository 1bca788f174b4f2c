from django.apps import AppConfig

from apps.bots.signals import bot_changed
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.memory.signals import update_starting
from apps.privacy.registry import register_personal_data

NOTIFY = "attention.notify"

# Higher apps' kinds of notification, each with the dotted path of a function from a Notification to its Letter or None.
letter_writers: dict[str, str] = {}


class AttentionConfig(AppConfig):
    name = "apps.attention"

    def ready(self) -> None:
        register_personal_data("apps.attention.personal_data.AttentionData")
        register_job(NOTIFY, "apps.attention.sending.send_notifications", queue="background", deadline=300)
        register_routine("apps.attention.idle_takeovers.remind_or_hand_back", every=15)
        register_routine("apps.attention.digests.start_digests", every=30)
        register_routine("apps.attention.sending.prune_notifications", every=3600)
        register_receiver(update_starting, "apps.attention.firing.watch_for")
        register_receiver(bot_changed, "apps.attention.alerts.follow_fields")
        register_receiver(bot_changed, "apps.attention.digests.follow_zone")
