from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from apps.chats.channel_types import ChannelType, register_channel
from apps.core.jobs.kinds import register_routine

HTTP = "http"
ONE_OFF = "one_off"


class ApiConfig(AppConfig):
    name = "apps.api"

    def ready(self) -> None:
        register_channel(
            ChannelType(name=HTTP, label="API", has_shared_sessions=True, has_metadata=True, has_owners_ids=True)
        )
        label = _("API, with no user")
        register_channel(ChannelType(name=ONE_OFF, label=label, is_test=True, is_temporary=True, has_metadata=True))
        register_routine("apps.api.openai.pruning.prune_calls", every=300)
