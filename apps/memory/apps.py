from django.apps import AppConfig

from apps.bots.signals import bot_deleted, memory_fields_needed
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.llm.setup import job_deadline
from apps.privacy.registry import register_personal_data

UPDATE_MEMORY = "memory"
SUMMARISE = "summary"
REDRAFT = "draft"


class MemoryConfig(AppConfig):
    name = "apps.memory"

    def ready(self) -> None:
        register_personal_data("apps.memory.personal_data.MemoryData")
        register_job(UPDATE_MEMORY, "apps.memory.update.update_memory", queue="background", deadline=job_deadline())
        register_job(SUMMARISE, "apps.memory.summaries.summarise", queue="background", deadline=job_deadline())
        register_job(REDRAFT, "apps.memory.replay.drafting.redraft", queue="background", deadline=job_deadline())
        register_job("overview", "apps.memory.overview.refresh_job", queue="background", deadline=600)
        register_routine("apps.memory.replay.schedule.maintain_replays", every=30)
        register_receiver(memory_fields_needed, "apps.memory.receivers.save_fields")
        register_receiver(bot_deleted, "apps.memory.receivers.cancel_replays")
