from django.apps import AppConfig

from apps.bots.signals import bot_changed, bot_deleted
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver

REGISTER = "telegram.register"


class TelegramConfig(AppConfig):
    name = "apps.telegram"

    def ready(self) -> None:
        from apps.chats.channels import register_channel

        register_channel("telegram", "apps.telegram.channel.TelegramChannel")
        register_job(REGISTER, "apps.telegram.registration.register_job", queue="background", deadline=120)
        register_routine("apps.telegram.registration.register_stale", every=300)
        register_routine("apps.telegram.inbound.prune_seen_updates", every=3600)
        register_receiver(bot_changed, "apps.telegram.setup.follow_bot_language")
        register_receiver(bot_deleted, "apps.telegram.setup.disconnect")
