from django.apps import AppConfig

from apps.bots.signals import bot_erasing
from apps.core.jobs.kinds import register_routine
from apps.core.signals import register_receiver


class ChatsConfig(AppConfig):
    name = "apps.chats"

    def ready(self) -> None:
        from apps.chats.channels import register_channel

        register_channel("playground", "apps.chats.playground.PlaygroundChannel")
        register_routine("apps.chats.activity.count_everywhere", every=30)
        register_routine("apps.chats.activity.prune_presence", every=3600)
        register_routine("apps.chats.daily_cap.prune_counts", every=3600)
        register_receiver(bot_erasing, "apps.chats.deletion.erase_some_chats")
