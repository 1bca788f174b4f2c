from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine
from apps.llm.setup import job_deadline

MAKE_CARDS = "cards"


class CardsConfig(AppConfig):
    name = "apps.cards"

    def ready(self) -> None:
        register_job(MAKE_CARDS, "apps.cards.reading.job.make_cards", queue="background", deadline=job_deadline())
        register_routine("apps.cards.runs.start_nightly", every=300)
