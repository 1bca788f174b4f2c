from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine

REGISTER = "telegram.register"
ERASE_BOT = "erase_bot"


class TelegramConfig(AppConfig):
    name = "apps.telegram"

    def ready(self) -> None:
        from apps.chats.channels import register_channel

        register_channel("telegram", "apps.telegram.channel.TelegramChannel")
        register_job(REGISTER, "apps.telegram.registration.register_job", queue="background", deadline=120)
        register_job(ERASE_BOT, "apps.telegram.closing.erase_bot", queue="background", deadline=600)
        register_routine("apps.telegram.registration.register_stale", every=300)
        register_routine("apps.telegram.inbound.prune_seen_updates", every=3600)
