from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine
from apps.core.logs import log_warnings_and_thread_errors


class OpsConfig(AppConfig):
    name = "apps.ops"

    def ready(self) -> None:
        from apps.bots.retention import RETENTION

        log_warnings_and_thread_errors()
        register_job(RETENTION, "apps.ops.retention.job.apply_retention", queue="background", deadline=1800)
        register_routine("apps.ops.retention.job.start_everywhere", every=600)
