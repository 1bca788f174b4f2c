from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from apps.accounts.signals import member_leaving
from apps.bots.signals import bot_deleted
from apps.chats.channel_types import ChannelType, register_channel
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.privacy.registry import register_personal_data

IMPORT_CHANNEL = "import"
IMPORT = "import"
ERASE_IMPORT = "import.erase"
SYNC = "sync"
TELL_OF_SYNC = "sync.tell"
SIGN_OUT = "sync.sign_out"


class ImportsConfig(AppConfig):
    name = "apps.imports"

    def ready(self) -> None:
        register_channel(ChannelType(name=IMPORT_CHANNEL, label=_("Imported"), is_imported=True, has_telegram_ids=True))
        register_personal_data("apps.imports.personal_data.ImportData")
        register_job(IMPORT, "apps.imports.job.run_import", queue="background", deadline=24 * 3600)
        register_job(ERASE_IMPORT, "apps.imports.removal.erase_import", queue="background", deadline=1800)
        register_job(SYNC, "apps.imports.sync.job.sync_account", queue="background", deadline=3600)
        register_job(TELL_OF_SYNC, "apps.imports.sync.job.tell_owners", queue="background", deadline=300)
        register_job(SIGN_OUT, "apps.imports.sync.signing_out.end_session", queue="background", deadline=600)
        register_routine("apps.imports.uploads.drop_unconfirmed", every=3600)
        register_routine("apps.imports.sync.job.start_nightly", every=300)
        register_receiver(bot_deleted, "apps.imports.sync.accounts.remove_account_of_bot")
        register_receiver(member_leaving, "apps.imports.sync.accounts.remove_accounts_of_member")
