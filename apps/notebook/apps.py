from django.apps import AppConfig

from apps.privacy.registry import register_personal_data


class NotebookConfig(AppConfig):
    name = "apps.notebook"

    def ready(self) -> None:
        register_personal_data("apps.notebook.personal_data.NotebookData")
