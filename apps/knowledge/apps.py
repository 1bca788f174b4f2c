from django.apps import AppConfig

from apps.core.jobs.kinds import register_job
from apps.privacy.registry import register_personal_data

READ_DOCUMENT = "document"


class KnowledgeConfig(AppConfig):
    name = "apps.knowledge"

    def ready(self) -> None:
        register_personal_data("apps.knowledge.personal_data.KnowledgeData")
        register_job(READ_DOCUMENT, "apps.knowledge.job.read_document", queue="background", deadline=900)
