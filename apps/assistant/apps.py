from django.apps import AppConfig

from apps.accounts.signals import member_leaving
from apps.core.jobs.kinds import register_job
from apps.core.signals import register_receiver
from apps.llm.setup import job_deadline


class AssistantConfig(AppConfig):
    name = "apps.assistant"

    def ready(self) -> None:
        from apps.chats.intake import TURN

        register_job(TURN, "apps.assistant.turn.take_turn", queue="replies", deadline=job_deadline())
        register_receiver(member_leaving, "apps.assistant.removal.delete_test_chats")
