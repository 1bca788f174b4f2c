from django.apps import AppConfig

from apps.attention.apps import letter_writers
from apps.bots.signals import bot_changed, bot_deleted
from apps.chats.channel_types import ChannelType, register_channel
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.privacy.registry import register_personal_data

TELEGRAM = "telegram"
REGISTER = "telegram.register"
PUBLISH_MENU = "telegram.menu"
TELL_NEWS = "telegram.news"
STOPPED, BACK = "bot_stopped", "bot_back"  # Kinds of notification.


class TelegramConfig(AppConfig):
    name = "apps.telegram"

    def ready(self) -> None:
        register_channel(
            ChannelType(
                name=TELEGRAM,
                label="Telegram",
                factory="apps.telegram.channel.TelegramChannel",
                problem_area="telegram",
                is_main=True,
                checks_access=True,
                gets_broadcasts=True,
                needs_token=True,
                private_chat_has_user_id=True,
                has_telegram_ids=True,
            )
        )
        register_personal_data("apps.telegram.personal_data.TelegramData")
        register_job(REGISTER, "apps.telegram.registration.register_job", queue="background", deadline=120)
        register_job(PUBLISH_MENU, "apps.telegram.menu.menu_job", queue="background", deadline=120)
        register_job(TELL_NEWS, "apps.telegram.news.tell_news", queue="background", deadline=300)
        letter_writers.update(dict.fromkeys((STOPPED, BACK), "apps.telegram.news.letter_for"))
        register_routine("apps.telegram.watching.check_some", every=10)
        register_routine("apps.telegram.news.look_for_news", every=15)
        register_routine("apps.telegram.registration.register_stale", every=300)
        register_routine("apps.telegram.inbound.prune_seen_updates", every=3600)
        register_receiver(bot_changed, "apps.telegram.menu.follow_settings")
        register_receiver(bot_deleted, "apps.telegram.setup.disconnect")
