from django.apps import AppConfig

from apps.chats.channel_types import ChannelType, register_channel

HTTP = "http"


class ApiConfig(AppConfig):
    name = "apps.api"

    def ready(self) -> None:
        register_channel(
            ChannelType(name=HTTP, label="API", has_shared_sessions=True, has_metadata=True, has_owners_ids=True)
        )
