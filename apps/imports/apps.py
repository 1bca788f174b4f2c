from django.apps import AppConfig

from apps.core.jobs.kinds import register_job

IMPORT = "import"


class ImportsConfig(AppConfig):
    name = "apps.imports"

    def ready(self) -> None:
        register_job(IMPORT, "apps.imports.running.run_import", queue="background", deadline=24 * 3600)
