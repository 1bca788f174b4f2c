"""Signing a member's Telegram account in and out, and choosing its chats."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from redis.exceptions import RedisError

from apps.accounts.models import Member
from apps.accounts.roles import require
from apps.billing.entitlements import require_plus
from apps.bots.causes import explain
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss
from apps.cards.deck import last_night
from apps.core import standby
from apps.core.errors import Forbidden, Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.progress import Status
from apps.core.throttling import too_often
from apps.imports.apps import SIGN_OUT, SYNC
from apps.imports.models import Account, Dialog, Import, Part, SignOut
from apps.imports.sync.errors import Flood, NeedsPassword, SessionRevoked, SyncError

if TYPE_CHECKING:
    from apps.imports.sync.client import Client, Me

NIGHT_HOUR = 3  # An hour before the nightly run that makes cards.
CODES_AN_HOUR = 5

State = Account.State


def sync_is_on() -> bool:
    return bool(settings.TELEGRAM_API_ID and settings.TELEGRAM_API_HASH)


def account_of(bot: Bot) -> Account | None:
    return Account.objects.filter(bot=bot).select_related("bot", "workspace", "member__user", "record").first()


def dialogs_of(account: Account, reader: Member) -> QuerySet[Dialog]:
    """The account's dialogs. Only the account's own member sees those that are not synced."""
    synced = Q() if reader == account.member else Q(chosen=True, part__isnull=False)
    return Dialog.objects.filter(synced, account=account).select_related("part")


@contextmanager
def connect_account(account: Account | SignOut, *, skipping: int = 0, patient: bool = False) -> Iterator["Client"]:
    """Connect to Telegram, starting with the proxy that last worked, or `skipping` proxies after it."""
    # Imported late, because Telethon takes 30 MB and most processes never need it.
    from apps.imports.sync.client import connected

    proxies = settings.TELEGRAM_PROXIES
    start = next((place + skipping for place, proxy in enumerate(proxies) if str(proxy) == account.proxy), 0)
    with connected(account.session, [*proxies[start:], *proxies[:start]], patient=patient) as client:
        account.proxy = str(client.proxy)
        yield client


def ask_for_code(bot: Bot, phone: str, by: Member) -> Account:
    """Start signing in. The chosen chats are kept if it turns out to be the same account as before."""
    _check_allowed(bot, by)
    if not re.fullmatch(r"\+?[0-9]{7,15}", phone := re.sub(r"[^\w+]", "", phone)):
        raise Refusal(explain("sync_phone"), field="phone", code="sync_phone")
    account = account_of(bot) or Account(workspace_id=bot.workspace_id, bot=bot, member=by)
    if account.state == State.ACTIVE or account.member != by:
        raise Refusal(_("An account is signed in already. Sign it out first."), code="sync_signed_in")
    with suppress(RedisError):  # Rate-limited, because each try makes Telegram message that phone.
        if too_often(f"sync-codes:{bot.workspace_id}", most=CODES_AN_HOUR, seconds=3600):
            raise Refusal(explain("sync_too_often"), field="phone", code="sync_too_often")
    account.session = ""
    with _refusing(account, "phone"), connect_account(account) as client:
        account.code_hash, account.session = client.send_code(phone), client.session
    account.phone, account.state = phone, State.CODE
    with transaction.atomic():
        Account.objects.filter(bot=bot).exclude(id=account.id).delete()  # A sign-in started in another tab.
        account.save()
    return account


def enter_code(bot: Bot, code: str, by: Member) -> Account:
    account = _awaiting(State.CODE, bot, by)
    if not (code := re.sub(r"\W", "", code)):
        raise Refusal(explain("sync_code"), field="code", code="sync_code")
    with _refusing(account, "code"), connect_account(account) as client:
        try:
            me: Me | None = client.enter_code(account.phone, code, account.code_hash)
        except NeedsPassword:
            me = None
        account.session = client.session
    return _advance(account, me)


def enter_password(bot: Bot, password: str, by: Member) -> Account:
    """Finish signing in with the two-step password, which is never stored."""
    account = _awaiting(State.PASSWORD, bot, by)
    with _refusing(account, "password"), connect_account(account) as client:
        me, account.session = client.enter_password(password), client.session
    return _advance(account, me)


STEPS: dict[str, Callable[[Bot, str, Member], Account]] = {
    "phone": ask_for_code,
    "code": enter_code,
    "password": enter_password,
}


def sign_out(*, bot: Bot, by: Member) -> None:
    """Sign the account out, on any plan. What was fetched stays, as an import that can be deleted."""
    if not Account.objects.filter(bot=bot, member=by).exists():  # It is still theirs after they are demoted.
        require(by, Member.Role.OWNER)
    remove_account_of_bot(bot)


def remove_account_of_bot(bot: Bot) -> None:
    _remove(Account.objects.filter(bot=bot))


def remove_accounts_of_member(member: Member) -> None:
    _remove(Account.objects.filter(member=member))


@transaction.atomic
def _remove(accounts: QuerySet[Account]) -> None:
    """Deletes the accounts, and leaves each session to a job that ends it, since every backup still holds it."""
    for account in accounts.select_related("bot").select_for_update(of=["self"]):
        if account.state == State.ACTIVE:
            ending = SignOut.objects.create(session=account.session, proxy=account.proxy)
            enqueue(SIGN_OUT, ending.id, account.workspace_id)
        dismiss(account.bot, Problem.Area.SYNC)
        account.delete()


def sync_now(*, bot: Bot, by: Member) -> None:
    _awaiting(State.ACTIVE, bot, by)
    standby.require_live()
    enqueue(SYNC, bot.id, bot.workspace_id)


@transaction.atomic
def choose_dialogs(*, bot: Bot, peers: Collection[int], earlier: bool = False, by: Member) -> None:
    """Start syncing chats, recording that their participants consent. With `earlier`, fetch their history too."""
    enqueue(SYNC, bot.id, bot.workspace_id)
    account = _awaiting(State.ACTIVE, bot, by)
    dialogs = list(Dialog.objects.filter(account=account, peer__in=peers).select_for_update().order_by("id"))
    if len(dialogs) < len({*peers}):
        raise Refusal(_("The account's list holds no such chat."), field="chats")
    for dialog in (one for one in dialogs if earlier or not one.is_synced):
        dialog.last_id, dialog.since = (0, None) if earlier else (dialog.top_id, timezone.now().replace(microsecond=0))
        start_syncing(account, dialog, timezone.now())


def start_syncing(account: Account, dialog: Dialog, confirmed_at: datetime | None) -> None:
    if dialog.part is None:
        record = _record_of(account)
        number = Part.objects.filter(upload=record).aggregate(last=Max("number", default=-1))["last"] + 1
        about = {"external_id": bare_id(dialog.peer), "title": dialog.title, "kind": dialog.kind}
        dialog.part = Part.objects.create(workspace_id=account.workspace_id, upload=record, number=number, **about)
    Part.objects.filter(id=dialog.part.id).update(confirmed_at=confirmed_at)
    dialog.chosen = True
    dialog.save()


def stop_syncing(*, bot: Bot, peers: Collection[int], by: Member) -> None:
    require(by, Member.Role.OWNER)
    Dialog.objects.filter(account__bot=bot, peer__in=peers).update(chosen=False)


def bare_id(peer: int) -> str:
    """A chat's id as an export writes it, so that sync and imports fill the same chat."""
    return str(-peer - 10**12 if peer < -(10**12) else abs(peer))


def _check_allowed(bot: Bot, by: Member) -> None:
    require(by, Member.Role.OWNER)
    if not sync_is_on():
        raise Refusal(explain("sync_off"), code="sync_off")
    require_plus(bot.workspace)


def _awaiting(state: str, bot: Bot, by: Member) -> Account:
    _check_allowed(bot, by)
    if (account := account_of(bot)) is None or account.state != state:
        raise Refusal(_("The sign-in is not at this step. Start it again."), code="sync_step")
    if account.member != by:
        raise Forbidden(_("Only whoever signed this account in can do that."))
    return account


@contextmanager
def _refusing(account: Account, field: str) -> Iterator[None]:
    if account.not_before and account.not_before > timezone.now():
        raise _told_to_wait(account, field)
    try:
        yield
    except Flood as flood:
        account.not_before = timezone.now() + timedelta(seconds=flood.seconds)
        Account.objects.filter(id=account.id).update(not_before=account.not_before)
        raise _told_to_wait(account, field) from None
    except SyncError as error:
        cause = "sync_code_expired" if isinstance(error, SessionRevoked) else error.cause
        raise Refusal(f"{explain(cause)} {error.detail}".strip(), field=field, code=cause) from None


def _told_to_wait(account: Account, field: str) -> Refusal:
    assert account.not_before
    minutes = (account.not_before - timezone.now()) // timedelta(minutes=1) + 1
    return Refusal(
        _("Telegram asks to wait. Try again in %(minutes)d min.") % {"minutes": minutes}, field=field, code="sync_flood"
    )


@transaction.atomic
def _advance(account: Account, me: "Me | None") -> Account:
    if me:
        enqueue(SYNC, account.bot_id, account.workspace_id)
        dismiss(account.bot, Problem.Area.SYNC)
        if account.user_id != me.id:
            Dialog.objects.filter(account=account).delete()
            account.record = account.synced_at = None
        account.user_id, account.name, account.night = me.id, me.name, last_night(account.bot, NIGHT_HOUR)
    account.state, account.code_hash, account.cause, account.detail = State.ACTIVE if me else State.PASSWORD, "", "", ""
    account.save()
    return account


def _record_of(account: Account) -> Import:
    if account.record is None or account.record.deleted:
        values = {"kind": Import.Kind.SYNC, "status": Status.DONE, "percent": 100, "cards": True}
        whose = {"workspace_id": account.workspace_id, "bot": account.bot, "member": account.member}
        account.record = Import.objects.create(**whose, **values, name=account.name, confirmed_at=timezone.now())
        account.save(update_fields=["record"])
    return account.record
