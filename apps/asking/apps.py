from django.apps import AppConfig

from apps.attention.apps import letter_writers
from apps.core.jobs.kinds import register_job, register_routine
from apps.llm.setup import job_deadline
from apps.privacy.registry import register_personal_data

ANSWER = "asking.answer"

# The kinds of notification to an admin who asks from their chat. A refusal's code is its kind.
ANSWERED, STARTED, HOW_TO_ASK = "question_answered", "question_started", "question_unusable"
TOO_MANY, LOW_ON_TOKENS, NEEDS_PLUS = "too_many_questions", "low_on_tokens", "plus_required"
FIXED_TEXTS = (STARTED, HOW_TO_ASK, TOO_MANY, LOW_ON_TOKENS, NEEDS_PLUS)


class AskingConfig(AppConfig):
    name = "apps.asking"

    def ready(self) -> None:
        register_personal_data("apps.asking.personal_data.AskingData")
        register_job(ANSWER, "apps.asking.job.work_on", queue="background", deadline=job_deadline())
        register_routine("apps.asking.inquiries.prune_inquiries", every=600)
        letter_writers.update(dict.fromkeys((ANSWERED, *FIXED_TEXTS), "apps.asking.letters.letter_for"))
