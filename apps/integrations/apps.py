from django.apps import AppConfig

from apps.assistant.apps import tool_sources
from apps.privacy.registry import register_personal_data


class IntegrationsConfig(AppConfig):
    name = "apps.integrations"

    def ready(self) -> None:
        tool_sources.append("apps.integrations.tools.offering.tools_for")
        register_personal_data("apps.integrations.actions.personal_data.ActionData")
