"""Marking a bot's users as admin, invited, listed or blocked. `chats.audience` decides from that who may write."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.bots.end_dates import end_from
from apps.bots.models import CHANNEL_OF_LISTED_IDS, Bot, UserAccess
from apps.bots.problems import dismiss
from apps.core.database import requires_transaction
from apps.core.errors import Forbidden, Refusal

NO_RIGHTS: dict[str, Any] = {"member": None, "invited": False, "let_in_by": None, "needs_review": False}


class UserBlocked(Forbidden):
    code = "user_blocked"

    def __init__(self) -> None:
        super().__init__(_("This user is blocked. The message was not stored."))


def user_access_of(bot: Bot, channel: str, external_id: str) -> UserAccess:
    """The stored row, or an unsaved one for a user about whom nothing was decided."""
    stored = UserAccess.objects.filter(bot=bot, channel=channel, external_id=external_id).first()
    return stored or UserAccess(workspace_id=bot.workspace_id, bot=bot, channel=channel, external_id=external_id)


def user_accesses_of(bot: Bot) -> QuerySet[UserAccess]:
    decided = Q(member__isnull=False) | Q(invited=True) | Q(blocked=True) | Q(expires_at__isnull=False)
    found = UserAccess.objects.filter(decided | _with_ids(bot.allowed_user_ids), bot=bot)
    return found.select_related("member__user").order_by("-created_at")


def ended_accesses_of(bot: Bot) -> QuerySet[UserAccess]:
    return UserAccess.objects.filter(bot=bot, expires_at__lte=timezone.now())


def accesses_to_review(bot: Bot) -> QuerySet[UserAccess]:
    return user_accesses_of(bot).filter(needs_review=True).exclude(expires_at__lte=timezone.now())


def has_admin(bot: Bot) -> bool:
    return UserAccess.objects.filter(bot=bot, blocked=False, member__role__in=["owner", "editor"]).exists()


def decide(bot: Bot, channel: str, external_id: str, **values: object) -> UserAccess:
    key: dict[str, Any] = {"workspace_id": bot.workspace_id, "bot": bot, "channel": channel, "external_id": external_id}
    return UserAccess.objects.update_or_create(**key, defaults=values)[0]


@transaction.atomic
def revise(*, user_access: UserAccess, by: Member, changes: Mapping[str, Any]) -> None:
    """Takes any of `admin`, `invited`, `blocked`, `expires_at` and `needs_review`. Only a link makes an admin."""
    bot, row = lock_bot(user_access.bot), UserAccess.objects.filter(id=user_access.id)
    user_access.refresh_from_db(from_queryset=row.select_for_update())
    row.update(**{name: changes[name] for name in ("invited", "blocked") if name in changes})
    if changes.get("admin") is False:
        # If the account keeps access in another way, that comes up for review when its member goes.
        row.exclude(member=None).update(let_in_by=F("member"), member=None)
    if changes.get("invited"):
        _let_in(row, by)
    if changes.get("needs_review") is False:
        row.filter(needs_review=True).update(needs_review=False, let_in_by=by)
    was_let_in = user_access.invited or user_access.is_listed_by(bot) or user_access.is_admin
    if changes.get("invited") is False and was_let_in and not (changes.get("admin") and user_access.is_admin):
        take_away(bot=bot, user_accesses=row)
    elif "expires_at" in changes:
        _set_end(bot, row.get(), changes["expires_at"])
    _note_review(bot)
    user_access.refresh_from_db()


@transaction.atomic
def take_away(*, bot: Bot, user_accesses: QuerySet[UserAccess]) -> None:
    """Ends their access, however they had it. No link that exists by now lets them in again."""
    bot, ids = lock_bot(bot), list(user_accesses.values_list("id", flat=True))
    rows = UserAccess.objects.filter(id__in=ids)
    unlist(bot, rows.filter(channel=CHANNEL_OF_LISTED_IDS).values_list("external_id", flat=True))
    rows.update(**NO_RIGHTS, expires_at=timezone.now())
    _note_review(bot)


def settle_review(*, bot: Bot, keep: bool, by: Member) -> None:
    """Decides about everybody whom a former editor let in."""
    if keep:
        accesses_to_review(bot).update(needs_review=False, let_in_by=by)
        _note_review(bot)
    else:
        take_away(bot=bot, user_accesses=accesses_to_review(bot))


@requires_transaction
def follow_listed_ids(bot: Bot, before: Collection[int], by: Member) -> None:
    """Gives each newly listed id a row, which holds its end date. Listing an id lets it in even if its access ended."""
    added, removed = {*bot.allowed_user_ids} - {*before}, {*before} - {*bot.allowed_user_ids}
    place: dict[str, Any] = {"workspace_id": bot.workspace_id, "bot": bot, "channel": CHANNEL_OF_LISTED_IDS}
    new = [UserAccess(**place, external_id=str(one)) for one in added]
    UserAccess.objects.bulk_create(new, ignore_conflicts=True, batch_size=1000)
    _let_in(UserAccess.objects.filter(_with_ids(added), bot=bot), by)
    unlisted = UserAccess.objects.filter(_with_ids(removed), bot=bot, invited=False)
    unlisted.filter(expires_at__gt=timezone.now()).update(expires_at=None)


@requires_transaction
def lock_bot(bot: Bot) -> Bot:
    """Returns the bot as it is stored now. Lock order is the bot, then its users' access."""
    if (locked := Bot.objects.select_for_update(no_key=True).filter(id=bot.id).first()) is None:
        raise Refusal(_("This bot has just been deleted."))
    return locked


@requires_transaction
def unlist(locked_bot: Bot, external_ids: Collection[str] | QuerySet[UserAccess, str]) -> None:
    gone = {*external_ids}
    kept = [one for one in locked_bot.allowed_user_ids if str(one) not in gone]
    Bot.objects.filter(id=locked_bot.id).update(allowed_user_ids=kept)


def _note_review(bot: Bot) -> None:
    if not accesses_to_review(bot).exists():
        dismiss(bot, cause="access_to_review")


def _with_ids(ids: Collection[int]) -> Q:
    return Q(channel=CHANNEL_OF_LISTED_IDS, external_id__in=[str(one) for one in ids])


def _let_in(rows: QuerySet[UserAccess], by: Member) -> None:
    rows.update(let_in_by=by, needs_review=False)
    rows.filter(expires_at__lte=timezone.now()).update(expires_at=None)


def _set_end(bot: Bot, user_access: UserAccess, end: date | None) -> None:
    if end and user_access.is_admin:
        raise Refusal(_("An admin's access has no end date. Unlink the account first."), field="expires_at")
    if end and not (user_access.invited or user_access.is_listed_by(bot)):
        raise Refusal(_("This person is neither invited nor listed. Let them in first."), field="expires_at")
    UserAccess.objects.filter(id=user_access.id).update(expires_at=end_from(end, bot.zone))
