from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from apps.bots.signals import bot_erasing
from apps.chats.channel_types import ChannelType, register_channel
from apps.core.jobs.kinds import register_routine
from apps.core.signals import register_receiver

PLAYGROUND = "playground"


class ChatsConfig(AppConfig):
    name = "apps.chats"

    def ready(self) -> None:
        register_channel(
            ChannelType(name=PLAYGROUND, label=_("Playground"), factory="apps.chats.polled.PolledChannel", is_test=True)
        )
        register_routine("apps.chats.activity.count_everywhere", every=30)
        register_routine("apps.chats.activity.prune_presence", every=3600)
        register_routine("apps.chats.daily_cap.prune_counts", every=3600)
        register_routine("apps.chats.link_codes.prune_codes", every=3600)
        register_receiver(bot_erasing, "apps.chats.deletion.erase_some_chats")
