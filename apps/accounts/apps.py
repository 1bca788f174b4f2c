from django.apps import AppConfig

from apps.core.jobs.kinds import register_job, register_routine

MAIL = "mail"


class AccountsConfig(AppConfig):
    name = "apps.accounts"

    def ready(self) -> None:
        register_job(MAIL, "apps.accounts.emails.mail_job", queue="background", deadline=120)
        register_routine("apps.accounts.emails.prune_mail", every=3600)
