from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from apps.chats.channel_types import ChannelType, register_channel
from apps.privacy.registry import register_personal_data

WEB = "web"


class WebchatConfig(AppConfig):
    name = "apps.webchat"

    def ready(self) -> None:
        from apps.chats.identities import site_id_finders

        register_channel(
            ChannelType(
                name=WEB,
                label=_("Web chat"),
                factory="apps.webchat.channel.WebChannel",
                problem_area="web_chat",
                holds_back_prompts="apps.webchat.channel.holds_back_prompts",
                checks_access=True,
                private_chat_has_user_id=True,
            )
        )
        register_personal_data("apps.webchat.personal_data.WebChatData")
        site_id_finders.append("apps.webchat.visitors.site_id_of")
        site_id_finders.append("apps.webchat.linking.site_ids.site_id_of")
