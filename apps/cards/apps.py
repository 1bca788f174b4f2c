from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine
from apps.llm.setup import job_deadline
from apps.privacy.registry import register_personal_data

MAKE_CARDS = "cards"


class CardsConfig(AppConfig):
    name = "apps.cards"

    def ready(self) -> None:
        register_personal_data("apps.cards.personal_data.CardData")
        register_job(MAKE_CARDS, "apps.cards.reading.job.make_cards", queue="background", deadline=job_deadline())
        register_routine("apps.cards.runs.start_nightly", every=300)
