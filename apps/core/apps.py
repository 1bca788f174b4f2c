from django.apps import AppConfig
from django.core import checks

from apps.core import open_files
from apps.core.checks import check_settings


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        from apps.core.jobs.kinds import register_routine

        open_files.raise_limit()
        checks.register(check_settings, "remembot")
        register_routine("apps.core.jobs.sweeper.sweep", every=3)
        register_routine("apps.core.files.sweep_files", every=30)
        register_routine("apps.core.submissions.prune_submissions", every=3600)
