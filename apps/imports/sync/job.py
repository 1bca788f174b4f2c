"""The job that fetches what is new in an account's chosen chats. It alone uses a signed-in session.

Telegram ends a session that is used from two addresses at once, and one job runs in one place.
"""

import time
from contextlib import closing, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from django_scopes import scope

from apps.accounts.emails import write_to_owners
from apps.billing.entitlements import entitlements_of
from apps.bots.models import Problem
from apps.bots.problems import report, succeeded
from apps.cards.deck import last_night
from apps.cards.models import Run
from apps.chats.locking import Outdated
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.mail import public_address
from apps.core.text import shorten
from apps.imports.apps import IMPORT_CHANNEL, SYNC, TELL_OF_SYNC
from apps.imports.models import Account, Dialog, Import, Part
from apps.imports.readers.spool import Source
from apps.imports.storing.histories import History
from apps.imports.storing.matching import candidates, chat_for
from apps.imports.storing.writing import Deleted
from apps.imports.sync.accounts import NIGHT_HOUR, State, bare_id, connect_account, start_syncing, sync_is_on
from apps.imports.sync.errors import Flood, NeedsPassword, SessionRevoked, SyncError, Unreachable
from apps.imports.uploads import make_cards_of
from apps.privacy.screening import erased_among
from apps.search.apps import EMBED

if TYPE_CHECKING:
    from apps.imports.sync.client import Client

SECONDS_BETWEEN_PAGES = 1.0
SECONDS_A_RUN = 600
RETRIES, SECONDS_BEFORE_A_RETRY = 3, 600
LONG_WAIT = 6 * 3600  # A wait this long loses the night's sync, so the owners are told.
CRASHES_BEFORE_GIVING_UP = 5

_TOLD_ONCE = ("sync_dead", "sync_off", "plus_required", "sync_flood")


def start_nightly() -> None:
    """Start each account's nightly sync. A sync missed while the service was down starts when it is back."""
    accounts = Account.objects.filter(state__in=[State.ACTIVE, State.DEAD], bot__deleted=False)
    for account in accounts.select_related("bot").defer("session", "phone", "code_hash"):
        with isolated(account.bot_id):
            if account.night != (night := last_night(account.bot, NIGHT_HOUR)):
                with scope(workspace=account.workspace_id), transaction.atomic():
                    enqueue(SYNC, account.bot_id, account.workspace_id)
                    Account.objects.filter(id=account.id).update(night=night)


def sync_account(lease: Lease) -> bool:
    """Sync the account of the bot whose id is the job's subject."""
    accounts = Account.objects.filter(bot=lease.subject, bot__deleted=False, state__in=[State.ACTIVE, State.DEAD])
    if (account := accounts.select_related("bot", "workspace").first()) is None:
        return False
    if account.not_before and (left := (account.not_before - timezone.now()).total_seconds()) > 0:
        raise RetryLater(left)
    try:
        _check_possible(account, lease)
        with connect_account(
            account, skipping=int(bool(lease.retries and not account.not_before)), patient=True
        ) as client:
            _note(account, proxy=account.proxy, session=client.session, not_before=None)
            unfinished = _fetch(account, client, lease)
    except Flood as flood:
        _note(account, not_before=timezone.now() + timedelta(seconds=flood.seconds))
        if lease.retrying_for + flood.seconds >= LONG_WAIT:
            _fail(account, flood)
        raise RetryLater(flood.seconds) from None
    except (SessionRevoked, NeedsPassword):
        _note(account, state=State.DEAD, session="")
        _fail(account, SessionRevoked())
    except SyncError as error:
        if isinstance(error, Unreachable) and lease.retries < RETRIES:
            raise RetryLater(SECONDS_BEFORE_A_RETRY) from None
        _fail(account, error)
    else:
        if unfinished:
            return True
        _note(account, synced_at=timezone.now(), cause="", detail="")
        succeeded(account.bot, Problem.Area.SYNC)
    _queue_embeddings_and_cards(account)
    return False


def tell_owners(lease: Lease) -> bool:
    if account := Account.objects.filter(bot=lease.subject).exclude(cause="").select_related("bot").first():
        write_to_owners(lease, "sync", account=account, link=public_address(reverse("sync", args=[account.bot_id])))
    return False


def _check_possible(account: Account, lease: Lease) -> None:
    if account.state == State.DEAD:
        raise SessionRevoked
    if not sync_is_on():
        raise SyncError("sync_off")
    if not entitlements_of(account.workspace).memory:
        raise SyncError("plus_required")
    if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
        raise SyncError("internal")


def _fetch(account: Account, client: "Client", lease: Lease) -> bool:
    """Fetch the chosen chats, and return whether more remains. An unreadable chat does not block the others."""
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
            refused.append(dialog.title or str(dialog.peer))
    if refused:
        raise SyncError("sync_chats", shorten(", ".join(refused), 500))
    return False


def _list_dialogs(account: Account, client: "Client") -> set[int]:
    listed, stored = client.dialogs(), Dialog.objects.filter(account=account)
    fields, place = (
        ["access_hash", "title", "type", "top_id"],
        {"workspace_id": account.workspace_id, "account": account},
    )
    dialogs = [
        Dialog(**place, **{name: getattr(one, name) for name in ("peer", *fields)}, position=position)
        for position, one in enumerate(listed)
    ]
    moves = {one.peer: one.moved_to for one in listed if one.moved_to}
    with transaction.atomic():
        if Account.objects.filter(id=account.id).select_for_update(no_key=True).values_list("id"):
            erased = erased_among(account.bot, IMPORT_CHANNEL, (str(one.peer) for one in listed if one.peer > 0))
            for dialog in (one for one in dialogs if str(one.peer) in erased):
                dialog.title = ""
            key = ["account", "peer"]
            Dialog.objects.bulk_create(
                dialogs, update_conflicts=True, unique_fields=key, update_fields=[*fields, "position"]
            )
            for old in stored.filter(peer__in=moves, chosen=True, part__isnull=False).select_related("part"):
                _follow(account, old, moves[old.peer])
            gone = Q(peer__in=moves) | ~Q(peer__in=[one.peer for one in listed])
            stored.filter(gone, Q(part=None) | Q(chosen=False, peer__in=moves)).delete()
    return {one.peer for one in listed}


def _follow(account: Account, old: Dialog, peer: int) -> None:
    """Sync the supergroup that a chosen group has become. It has a new id, but the same people and consent."""
    assert old.part
    if old.last_id >= old.top_id:  # A group with unread messages is finished first, and dropped by the next sync.
        Dialog.objects.filter(id=old.id).update(chosen=False)
    if new := Dialog.objects.filter(account=account, peer=peer, part=None).first():
        new.last_id, new.since = 0, old.since
        start_syncing(account, new, old.part.confirmed_at)


def _fetch_chat(account: Account, dialog: Dialog, client: "Client", lease: Lease, end: float) -> bool:
    """Fetch a chat's new messages, and return whether time ran out. Each page commits together with `last_id`."""
    part = dialog.part
    assert part
    source = Source(0, bare_id(dialog.peer), dialog.title, dialog.type, account.user_id)
    # An export, perhaps one without ids, may already have created this chat.
    may_be_stored = not part.chat_id and candidates(account.bot, source).exists()
    sample = client.messages_after(dialog.peer, dialog.access_hash, 0).messages if may_be_stored else []
    since = dialog.since.timestamp() if dialog.since else 0
    with closing(History(part, lambda: chat_for(part, source, sample))) as history:
        while time.monotonic() < end:
            if not (page := client.messages_after(dialog.peer, dialog.access_hash, dialog.last_id)).last_id:
                return False
            with history.committing(lease):
                unchanged = Dialog.objects.filter(id=dialog.id, chosen=True, last_id=dialog.last_id)
                if not unchanged.update(last_id=page.last_id):
                    raise Outdated
                history.add([said for said in page.messages if (said.at or 0) >= since])
                Part.objects.filter(id=part.id).update(messages=F("added"), outcome=Part.Outcome.STORED)
            dialog.last_id = page.last_id
            time.sleep(SECONDS_BETWEEN_PAGES)
    return True


def _queue_embeddings_and_cards(account: Account) -> None:
    """Queue embeddings and cards for what was fetched, even after a sync that failed."""
    if record := Import.objects.filter(id__in=[account.record_id], deleted=False).select_related("bot").first():
        Import.objects.filter(id=record.id).update(chats=Part.objects.filter(upload=record, added__gt=0).count())
        if entitlements_of(account.workspace).memory:
            enqueue(EMBED, account.bot_id, account.workspace_id)
            make_cards_of(upload=record, trigger=Run.Trigger.NIGHT)


@transaction.atomic
def _fail(account: Account, error: SyncError) -> None:
    report(account.bot, Problem.Area.SYNC, error.cause, error.detail)
    if error.cause != account.cause or error.cause not in _TOLD_ONCE:
        enqueue(TELL_OF_SYNC, account.bot_id, account.workspace_id)
    _note(account, cause=error.cause, detail=error.detail)


def _note(account: Account, **values: Any) -> None:
    """Update the account, unless its member has started signing in again."""
    Account.objects.filter(id=account.id, state__in=[State.ACTIVE, State.DEAD]).update(**values)
