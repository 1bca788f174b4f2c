from django.apps import AppConfig

from apps.core.logs import log_warnings_and_thread_errors


class OpsConfig(AppConfig):
    name = "apps.ops"

    def ready(self) -> None:
        log_warnings_and_thread_errors()
