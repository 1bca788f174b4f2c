from django.apps import AppConfig

from apps.accounts.signals import member_demoted, member_leaving
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver

KEY_REMOVED = "llm.key_removed"
KEY_REFUSED = "llm.key_refused"


class LlmConfig(AppConfig):
    name = "apps.llm"

    def ready(self) -> None:
        register_job(KEY_REMOVED, "apps.llm.former_owners.tell_owners", queue="background", deadline=300)
        register_job(KEY_REFUSED, "apps.llm.refusals.tell_owners", queue="background", deadline=300)
        register_routine("apps.llm.rechecking.recheck_operators_key", every=30)
        register_receiver(member_leaving, "apps.llm.former_owners.remove_keys_of_leaving")
        register_receiver(member_demoted, "apps.llm.former_owners.remove_keys_of_demoted")
