from django.apps import AppConfig

from apps.accounts.signals import member_demoted, member_leaving, workspace_abandoned, workspace_closing
from apps.core.jobs.kinds import register_job
from apps.core.signals import register_receiver
from apps.llm.signals import key_works

ERASE_BOT = "erase_bot"


class BotsConfig(AppConfig):
    name = "apps.bots"

    def ready(self) -> None:
        register_job(ERASE_BOT, "apps.bots.deletion.erase_bot", queue="background", deadline=600)
        register_receiver(member_leaving, "apps.bots.former_editors.withdraw_from_leaving")
        register_receiver(member_demoted, "apps.bots.former_editors.withdraw_from_demoted")
        register_receiver(workspace_closing, "apps.bots.deletion.delete_all_bots")
        register_receiver(workspace_abandoned, "apps.bots.deletion.delete_workspace_if_empty")
        register_receiver(key_works, "apps.bots.problems.end_refusals_of_replies")
