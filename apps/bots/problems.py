"""What has gone wrong for a bot, from its report until it is mended, dismissed or a week old."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any, TypeVar, cast
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django_scopes import scopes_disabled

from apps.bots.endings import Success, ending_of
from apps.bots.models import Bot, Problem
from apps.core.counters import PROBLEMS

Row = TypeVar("Row", bound=Model)

MOST_SUBJECTS = 20  # Of one cause. A broadcast may fail in thousands of chats, and every turn reads the bot's problems.

_OPEN = "ARRAY(SELECT ARRAY[occurrence::text, area, cause, subject] FROM bots_problem WHERE bot_id = {})"


def report(
    bot: Bot, area: Problem.Area, cause: str, detail: str = "", *, chat_id: UUID | None = None, about: object = None
) -> None:
    """`about` names the action, site, file or person that failed, where the others of its kind may still work."""
    PROBLEMS.add(area, cause)
    about = about or (chat_id if ending_of(cause).in_its_chat else None)
    problem = Problem(
        workspace_id=bot.workspace_id,
        bot=bot,
        area=area,
        cause=cause,
        subject=subject_for(about) if about else "",
        occurrence=uuid4(),
        detail=detail,
        chat_id=chat_id,
        at=timezone.now(),
    )
    Problem.objects.bulk_create(
        [problem],
        update_conflicts=True,
        unique_fields=["bot", "area", "cause", "subject"],
        update_fields=["occurrence", "detail", "chat_id", "at"],
    )
    if about:
        _delete_unlocked(Problem.objects.filter(id__in=_alike(problem).order_by("-at").values("id")[MOST_SUBJECTS:]))


def succeeded(
    bot: Bot, what: Problem.Area | Success, *, chat_id: UUID | None = None, about: Iterable[object] = ()
) -> None:
    """Clears the problems that this success ends.

    If the bot came from `first_with_problems`, this takes no query unless there is one to clear, and it leaves those
    that were reported since, such as by the work that has now succeeded in spite of them.
    """
    known = bot.open_problems
    if known is None:
        known = list(Problem.objects.filter(bot=bot).values_list("occurrence", "area", "cause", "subject"))
    subjects = {"", *(subject_for(one) for one in (chat_id, *about) if one and known)}
    ended = [one for one, area, cause, subject in known if subject in subjects and _ends(what, area, cause)]
    if ended:
        _delete_unlocked(Problem.objects.filter(bot=bot, occurrence__in=ended))


def end_refusals_of_replies(workspace_id: UUID | None) -> None:
    """Other work is tried again by itself, but the next reply may be days away."""
    causes = ["model_unset", "model_key", "model_quota", "model_region", "model_redirect"]
    problems = Problem._base_manager.filter(area=Problem.Area.REPLY)
    if workspace_id:
        problems = problems.filter(Q(cause__in=causes) | Q(cause__startswith="own_model_"), workspace=workspace_id)
    else:
        problems = problems.filter(cause__in=causes)
    with scopes_disabled():
        _delete_unlocked(problems)


def first_with_problems(rows: QuerySet[Row]) -> Row | None:
    """The first bot, or the first row with its `bot` selected. The same statement reads the bot's open problems."""
    bot_id = f"{rows.model._meta.db_table}.{'id' if rows.model is Bot else 'bot_id'}"
    row: Any = rows.annotate(open_problems=RawSQL(_OPEN.format(bot_id), ())).first()
    if row is not None:
        getattr(row, "bot", row).open_problems = row.open_problems
    return cast("Row | None", row)


def recent_problems(bot: Bot | OuterRef) -> QuerySet[Problem]:
    """The last week's latest of each cause, except the workspace's limits, which would show after they were lifted."""
    recent = Problem.objects.filter(bot=bot, at__gt=timezone.now() - timedelta(days=7))
    alike = Problem.objects.filter(bot=OuterRef("bot"), area=OuterRef("area"), cause=OuterRef("cause"))
    later = alike.filter(Q(at__gt=OuterRef("at")) | Q(at=OuterRef("at"), id__gt=OuterRef("id")))
    shown = recent.exclude(cause__in=("limit_tokens", "limit_crowded", "limit_suspended"))
    return shown.filter(~Exists(later)).order_by("-at")


def dismiss(bot: Bot, area: Problem.Area | None = None, cause: str = "") -> None:
    Problem.objects.filter(Q(area=area) if area else Q(), Q(cause=cause) if cause else Q(), bot=bot).delete()


def dismiss_one(*, bot: Bot, occurrence: UUID) -> bool:
    """Dismisses a problem as it was shown. Returns False, and changes nothing, if it has recurred or gone since."""
    if (shown := recent_problems(bot).filter(occurrence=occurrence).first()) is None:
        return False
    _alike(shown).filter(at__lte=shown.at).delete()
    return True


def subject_for(about: object) -> str:
    """A keyed digest, so that a name or an id that is erased elsewhere does not stay here."""
    return salted_hmac("problem", str(about), algorithm="sha256").hexdigest()[:32]


def _ends(what: Problem.Area | Success, area: str, cause: str) -> bool:
    ending = ending_of(cause)
    return ending.by is what or (ending.by_its_area and area == what)


def _alike(problem: Problem) -> QuerySet[Problem]:
    return Problem.objects.filter(bot=problem.bot_id, area=problem.area, cause=problem.cause)


@transaction.atomic
def _delete_unlocked(problems: QuerySet[Problem]) -> None:
    """A locked row is being reported again or deleted. Waiting for it could deadlock two chats' transactions."""
    Problem.objects.filter(id__in=problems.select_for_update(skip_locked=True).values("id")).delete()
