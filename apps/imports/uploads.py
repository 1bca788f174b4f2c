"""Accepts an uploaded file, and the member's choice of what to import from it."""

from collections.abc import Collection
from datetime import timedelta
from typing import IO, Any

from django.db import transaction
from django.db.models import Count, Min, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.cards.models import Run
from apps.cards.runs import ask_for_cards
from apps.core.database import purge
from apps.core.errors import Conflict, Refusal
from apps.core.files import storing
from apps.core.jobs.enqueue import enqueue
from apps.core.progress import UNFINISHED, Status
from apps.core.uploads import MEGABYTE, tidy_name
from apps.imports.apps import IMPORT
from apps.imports.models import Import, Part, Sample, Span

LARGEST = 2048 * MEGABYTE
MOST_WAITING = 5
REVIEW_WITHIN = timedelta(days=7)
# For estimating the cost of cards. Most messages are read twice, each time with a share of the prompt.
TOKENS_A_BYTE, TOKENS_A_MESSAGE = 0.5, 60


class TooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(_("The file is over the limit of 2 GB."), field="file", code="file_too_large")


def imports_of(bot: Bot) -> QuerySet[Import]:
    return Import.objects.filter(bot=bot, deleted=False)


def parts_of(upload: Import) -> QuerySet[Part]:
    return Part.objects.filter(upload=upload)


def listing_of(upload: Import) -> str:
    """Changes when a table is read again, after which its parts' numbers may mean other chats."""
    return str(parts_of(upload).aggregate(first=Min("id"))["first"])


def start_import(
    *, bot: Bot, name: str, size: int, content: IO[bytes], by: Member, review: bool = False, **options: Any
) -> Import:
    """Store the file and queue its import. Without `review`, the upload itself confirms importing all of it."""
    require_plus(bot.workspace)
    if size > LARGEST:
        raise TooLarge
    if (waiting := Import.objects.filter(status__in=UNFINISHED, deleted=False).count()) >= MOST_WAITING:
        raise Refusal(_("Too many imports are waiting. Finish or delete one first."), code="busy")
    values = {"name": tidy_name(name), "confirmed_at": None if review else timezone.now(), "cards": True, **options}
    with storing(content, bot.workspace_id) as file:
        enqueue(IMPORT, bot.id, bot.workspace_id)
        # Tables that wait to be mapped make room, as a client may take them for failed and never come back.
        _give_up(_unmapped().filter(id__in=_unmapped().order_by("-created_at")[MOST_WAITING - waiting - 1 :]))
        return Import.objects.create(workspace_id=bot.workspace_id, bot=bot, member=by, file=file, **values)


@transaction.atomic
def keep_choices(
    *,
    upload: Import,
    listing: str | None,
    shown: Collection[int],
    taken: Collection[int],
    every: bool | None = None,
    **options: Any,
) -> None:
    """Store a review as it stands: which of the `shown` parts are taken, or that every part is or none, and options."""
    upload.refresh_from_db(from_queryset=Import.objects.select_for_update(no_key=True))
    _check_awaits_review(upload)
    if listing and listing != listing_of(upload):
        raise Conflict(_("The table was read again meanwhile. Look over its chats once more."))
    if every is None:
        parts_of(upload).filter(number__in={*shown} - {*taken}).update(left_out=True)
        parts_of(upload).filter(number__in=taken).update(left_out=False)
    else:
        parts_of(upload).update(left_out=not every)
    Import.objects.filter(id=upload.id).update(**options)


def chosen_in(upload: Import) -> dict[str, int]:
    """How many chats and messages, and roughly the tokens that their cards would take."""
    chosen = parts_of(upload).filter(left_out=False)
    found = chosen.aggregate(chats=Count("*"), count=Sum("messages", default=0), size=Sum("size", default=0))
    tokens = found["size"] * TOKENS_A_BYTE + found["count"] * TOKENS_A_MESSAGE
    return {"chats": found["chats"], "messages": found["count"], "tokens": int(float(f"{tokens:.2g}"))}


@transaction.atomic
def confirm_import(*, upload: Import, by: Member, leave_out: Collection[int] | None = None, **options: Any) -> None:
    """Start a reviewed import. `leave_out` lists part numbers, replacing earlier choices. Those parts are deleted."""
    require_plus(upload.workspace)
    enqueue(IMPORT, upload.bot_id, upload.workspace_id)
    upload.refresh_from_db(from_queryset=Import.objects.select_for_update(no_key=True))
    _check_awaits_review(upload)
    if leave_out is not None:
        parts_of(upload).update(left_out=False)
        if parts_of(upload).filter(number__in=leave_out).update(left_out=True) < len({*leave_out}):
            raise Refusal(_("The file holds no chat with such a number."), field="leave_out")
    purge(parts_of(upload).filter(left_out=True))
    if not parts_of(upload).exists():
        raise Refusal(_("Choose at least one chat."))
    Import.objects.filter(id=upload.id).update(member=by, confirmed_at=timezone.now(), percent=0, **options)
    Sample.objects.filter(upload=upload).update(rows=[], speakers=[])
    upload.refresh_from_db()


@transaction.atomic
def make_cards_of(*, upload: Import, trigger: Run.Trigger = Run.Trigger.MEMBER) -> None:
    if trigger == Run.Trigger.MEMBER:
        require_plus(upload.workspace)
        if upload.kind == Import.Kind.KNOWLEDGE or upload.status != Status.DONE:
            raise Refusal(_("Cards are made only of a finished import of messages."))
    ask_for_cards(
        upload.bot, Span.objects.filter(part__upload=upload).values_list("part__chat", "first", "last"), trigger
    )
    Import.objects.filter(id=upload.id).update(cards=True)


def drop_unconfirmed() -> None:
    """Delete the uploads left unreviewed for too long, since nobody confirmed that their participants consent.

    A table that was left unmapped for as long loses its file and its sample.
    """
    old = Import.objects.filter(status=Status.PENDING, confirmed_at=None, created_at__lt=timezone.now() - REVIEW_WITHIN)
    with transaction.atomic():
        purge(Import.objects.filter(id__in=list(old.select_for_update(skip_locked=True).values_list("id", flat=True))))
        _give_up(_unmapped().filter(created_at__lt=timezone.now() - REVIEW_WITHIN))


def _unmapped() -> QuerySet[Import]:
    return Import.objects.filter(status=Status.FAILED, file__isnull=False)


def _give_up(unmapped: QuerySet[Import]) -> None:
    ids = list(unmapped.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True))
    purge(Sample.objects.filter(upload__in=ids))
    purge(Part.objects.filter(upload__in=ids))
    Import.objects.filter(id__in=ids).update(file=None, cause="table_unmapped", detail="", unused_columns=[])


def _check_awaits_review(upload: Import) -> None:
    if not upload.awaits_review:
        raise Refusal(_("This import is not waiting for a choice."), code="not_in_review")
