from django.apps import AppConfig

from apps.core.jobs.kinds import register_job

READ_DOCUMENT = "document"


class KnowledgeConfig(AppConfig):
    name = "apps.knowledge"

    def ready(self) -> None:
        register_job(READ_DOCUMENT, "apps.knowledge.job.read_document", queue="background", deadline=900)
