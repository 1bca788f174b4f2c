from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine
from apps.llm.setup import job_deadline
from apps.privacy.registry import register_personal_data

INDEX = "index"
EMBED = "embed"
TAG = "tag"


class SearchConfig(AppConfig):
    name = "apps.search"

    def ready(self) -> None:
        register_personal_data("apps.search.personal_data.IndexData")
        register_job(INDEX, "apps.search.indexing.index_chats", queue="background", deadline=600)
        register_job(EMBED, "apps.search.embedding.embed_some", queue="background", deadline=job_deadline())
        register_job(TAG, "apps.search.tagging.tag_some", queue="background", deadline=job_deadline())
        register_routine("apps.search.indexing.index_everywhere", every=10)
        register_routine("apps.search.embedding.embed_everywhere", every=60)
