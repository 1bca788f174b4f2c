from django.apps import AppConfig

from apps.core.jobs.kinds import register_job
from apps.llm.setup import job_deadline


class AssistantConfig(AppConfig):
    name = "apps.assistant"

    def ready(self) -> None:
        from apps.chats.intake import TURN

        register_job(TURN, "apps.assistant.turn.take_turn", queue="replies", deadline=job_deadline())
