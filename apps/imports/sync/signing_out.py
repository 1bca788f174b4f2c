"""The job that ends a removed account's session at Telegram. Until it does, a backup's copy of it still works."""

import logging
from contextlib import suppress

from apps.core.jobs.leases import Lease, RetryLater
from apps.imports.models import SignOut
from apps.imports.sync.accounts import connect_account, sync_is_on
from apps.imports.sync.errors import Flood, NeedsPassword, SessionRevoked, SyncError

logger = logging.getLogger(__name__)

SECONDS_BEFORE_A_RETRY = 600
RETRY_FOR_SECONDS = 30 * 24 * 3600


def end_session(lease: Lease) -> bool:
    for ending in SignOut.objects.filter(id=lease.subject):
        try:
            _sign_out(ending)
        except SyncError as error:
            if lease.retrying_for < RETRY_FOR_SECONDS:
                raise RetryLater(error.seconds if isinstance(error, Flood) else SECONDS_BEFORE_A_RETRY) from None
            logger.warning("A removed account's session could not be ended (%s), and is dropped.", error.cause)
        ending.delete()
    return False


def _sign_out(ending: SignOut) -> None:
    if not sync_is_on():
        raise SyncError("sync_off")
    with suppress(SessionRevoked, NeedsPassword), connect_account(ending) as client:
        client.sign_out()
