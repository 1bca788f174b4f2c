from django.apps import AppConfig

from apps.core.jobs.kinds import register_job
from apps.llm.setup import job_deadline

UPDATE_MEMORY = "memory"
SUMMARISE = "summary"


class MemoryConfig(AppConfig):
    name = "apps.memory"

    def ready(self) -> None:
        register_job(UPDATE_MEMORY, "apps.memory.update.update_memory", queue="background", deadline=job_deadline())
        register_job(SUMMARISE, "apps.memory.summaries.summarise", queue="background", deadline=job_deadline())
