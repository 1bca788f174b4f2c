"""The job that fetches what is new in an account's chosen chats. It alone uses a signed-in session.

Telegram ends a session that is used from two addresses at once, and one job runs in one place.
"""

import time
from contextlib import closing, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone
from django_scopes import scope

from apps.accounts.letters import write_to_owners
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Problem
from apps.bots.problems import dismiss, report
from apps.cards.deck import last_night
from apps.cards.models import Run
from apps.chats.locking import Outdated
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.mail import public_address
from apps.core.text import shorten
from apps.imports.apps import SYNC, TELL_OF_SYNC
from apps.imports.models import Account, Dialog, Import, Part
from apps.imports.readers.spool import Source
from apps.imports.storing.histories import History
from apps.imports.storing.matching import chat_for
from apps.imports.storing.writing import Deleted
from apps.imports.sync.accounts import NIGHT_HOUR, State, bare_id, reaching, sync_is_on
from apps.imports.sync.errors import Dead, Flood, NeedsPassword, SyncError, Unreachable
from apps.imports.uploads import make_cards_of
from apps.search.apps import EMBED

if TYPE_CHECKING:
    from apps.imports.sync.client import Client

SECONDS_BETWEEN_PAGES = 1.0
SECONDS_A_RUN = 600
RETRIES, SECONDS_BEFORE_A_RETRY = 3, 600
LONG_WAIT = 6 * 3600  # Then the night is lost, and the owners hear of it.
CRASHES_BEFORE_GIVING_UP = 5

_TOLD_ONCE = ("sync_dead", "sync_off", "plus_required")


def start_nightly() -> None:
    """A night that the service slept through is made up for when it wakes."""
    accounts = Account.objects.filter(state__in=[State.ACTIVE, State.DEAD], bot__deleted=False)
    for account in accounts.select_related("bot").defer("session", "phone", "code_hash"):
        if account.night != (night := last_night(account.bot, NIGHT_HOUR)):
            with scope(workspace=account.workspace_id), transaction.atomic():
                enqueue(SYNC, account.bot_id, account.workspace_id)
                Account.objects.filter(id=account.id).update(night=night)


def sync_account(lease: Lease) -> bool:
    """The subject is a bot."""
    accounts = Account.objects.filter(bot=lease.subject, bot__deleted=False, state__in=[State.ACTIVE, State.DEAD])
    if (account := accounts.select_related("bot", "workspace").first()) is None:
        return False
    if account.not_before and (left := (account.not_before - timezone.now()).total_seconds()) > 0:
        raise RetryLater(left)
    try:
        _check_possible(account, lease)
        with reaching(account, skipping=int(bool(lease.retries and not account.not_before))) as client:
            _note(account, proxy=account.proxy, session=client.session, not_before=None)
            unfinished = _fetch(account, client, lease)
    except Flood as flood:
        _note(account, not_before=timezone.now() + timedelta(seconds=flood.seconds))
        if flood.seconds >= LONG_WAIT:
            _fail(account, flood)
        raise RetryLater(flood.seconds) from None
    except (Dead, NeedsPassword):
        _note(account, state=State.DEAD, session="")
        _fail(account, Dead())
    except SyncError as error:
        if isinstance(error, Unreachable) and lease.retries < RETRIES:
            raise RetryLater(SECONDS_BEFORE_A_RETRY) from None
        _fail(account, error)
    else:
        if unfinished:
            return True
        _note(account, synced_at=timezone.now(), cause="", detail="")
        dismiss(account.bot, Problem.Area.SYNC)
    _hand_over(account)
    return False


def tell_owners(lease: Lease) -> bool:
    if account := Account.objects.filter(bot=lease.subject).exclude(cause="").select_related("bot").first():
        write_to_owners(lease, "sync", account=account, link=public_address(reverse("sync", args=[account.bot_id])))
    return False


def _check_possible(account: Account, lease: Lease) -> None:
    if account.state == State.DEAD:
        raise Dead
    if not sync_is_on():
        raise SyncError("sync_off")
    if not entitlements_of(account.workspace).memory:
        raise SyncError("plus_required")
    if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
        raise SyncError("internal")


def _fetch(account: Account, client: "Client", lease: Lease) -> bool:
    """Returns whether more remains. A chat that cannot be read holds up no other."""
    end, refused = time.monotonic() + SECONDS_A_RUN, []
    listed = _list_dialogs(account, client)
    chosen = Dialog.objects.filter(account=account, chosen=True, part__isnull=False).select_related("part__upload__bot")
    for dialog in chosen.order_by("position"):
        try:
            with suppress(Outdated, Deleted):
                has_news = dialog.top_id > dialog.last_id or dialog.peer not in listed
                if has_news and _fetch_chat(account, dialog, client, lease, end):
                    return True
        except SyncError as error:
            if error.cause != "sync_refused":
                raise
            refused.append(dialog.title)
    if refused:
        raise SyncError("sync_chats", shorten(", ".join(refused), 500))
    return False


def _list_dialogs(account: Account, client: "Client") -> set[int]:
    place = {"workspace_id": account.workspace_id, "account": account}
    dialogs = [Dialog(**place, **vars(one), position=position) for position, one in enumerate(client.dialogs())]
    with transaction.atomic():
        if Account.objects.filter(id=account.id).select_for_update(no_key=True).values_list("id"):
            fields = ["access_hash", "title", "type", "top_id", "position"]
            Dialog.objects.bulk_create(
                dialogs, update_conflicts=True, unique_fields=["account", "peer"], update_fields=fields
            )
            Dialog.objects.filter(account=account, part=None).exclude(peer__in=[one.peer for one in dialogs]).delete()
    return {dialog.peer for dialog in dialogs}


def _fetch_chat(account: Account, dialog: Dialog, client: "Client", lease: Lease, end: float) -> bool:
    """Returns whether time ran out. Each page commits with the id that the next one starts from."""
    part = dialog.part
    assert part
    source = Source(0, bare_id(dialog.peer), dialog.title, dialog.type, account.user_id)
    with closing(History(part, lambda: chat_for(part, source))) as history:
        while time.monotonic() < end:
            if not (page := client.messages_after(dialog.peer, dialog.access_hash, dialog.last_id)).last_id:
                return False
            with history.committing(lease):
                unchanged = Dialog.objects.filter(id=dialog.id, chosen=True, last_id=dialog.last_id)
                if not unchanged.update(last_id=page.last_id):
                    raise Outdated
                history.add(page.messages)
                Part.objects.filter(id=part.id).update(messages=F("added"), outcome=Part.Outcome.STORED)
            dialog.last_id = page.last_id
            time.sleep(SECONDS_BETWEEN_PAGES)
    return True


def _hand_over(account: Account) -> None:
    """What was fetched goes on to search and cards, also after a night that ended badly."""
    if record := Import.objects.filter(id__in=[account.record_id], deleted=False).select_related("bot").first():
        Import.objects.filter(id=record.id).update(chats=Part.objects.filter(upload=record, added__gt=0).count())
        if entitlements_of(account.workspace).memory:
            enqueue(EMBED, account.bot_id, account.workspace_id)
            make_cards_of(upload=record, trigger=Run.Trigger.IMPORT)


@transaction.atomic
def _fail(account: Account, error: SyncError) -> None:
    report(account.bot, Problem.Area.SYNC, error.cause, error.detail)
    if error.cause != account.cause or error.cause not in _TOLD_ONCE:
        enqueue(TELL_OF_SYNC, account.bot_id, account.workspace_id)
    _note(account, cause=error.cause, detail=error.detail)


def _note(account: Account, **values: Any) -> None:
    """Unless its member has begun to sign in anew."""
    Account.objects.filter(id=account.id, state__in=[State.ACTIVE, State.DEAD]).update(**values)
