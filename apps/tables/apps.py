from django.apps import AppConfig

from apps.privacy.registry import register_personal_data


class TablesConfig(AppConfig):
    name = "apps.tables"

    def ready(self) -> None:
        register_personal_data("apps.tables.personal_data.TableData")
