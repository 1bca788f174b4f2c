from django.apps import AppConfig

from apps.core.jobs.kinds import register_job
from apps.llm.setup import job_deadline
from apps.privacy.registry import register_personal_data

# Dotted paths of functions that take a chat, and return the tools with which its bot reaches its owner's servers.
tool_sources: list[str] = []


class AssistantConfig(AppConfig):
    name = "apps.assistant"

    def ready(self) -> None:
        from apps.chats.intake import TURN

        register_personal_data("apps.assistant.personal_data.ToolData")
        register_personal_data("apps.assistant.extras_data.ExtrasData")
        register_job(TURN, "apps.assistant.turn.take_turn", queue="replies", deadline=job_deadline())
