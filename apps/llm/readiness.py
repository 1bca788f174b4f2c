"""Whether a workspace's replies can be had from a model now, judged by the calls that were last made."""

from contextlib import suppress

from django.conf import settings
from django.core.cache import cache
from django.db.models import QuerySet, Subquery
from django_scopes import scopes_disabled
from redis import RedisError

from apps.billing.allowance import used_up
from apps.billing.entitlements import Entitlements
from apps.billing.models import Purpose, Usage
from apps.llm.models import Duty
from apps.llm.routes import assignments
from apps.llm.setup import is_configured

CALLS_LOOKED_AT = 10_000
MENDED = "operators_key:mended"  # The id of a refused call, after which the key was found to work.

_OF_THE_MODEL = ("model_missing", "model_redirect")
_OF_THE_KEY = ("model_key", "model_quota", "model_region")
_ON_OTHER_KEYS = (Purpose.EMBEDDING, Purpose.TRANSCRIPTION, Purpose.WEB_SEARCH)


def obstacle_to_replies(allowed: Entitlements) -> str:
    """The cause for which a reply by the workspace's default model would fail, or ""."""
    if own := assignments().get(Duty.REPLIES):
        if own.key.trouble:
            return own.key.trouble
        calls = Usage.objects.filter(own_key=True, model=own.model, at__gt=own.key.saved_at)
        # A check may be of a key that was never saved.
        refused = _refused(calls.exclude(purpose=Purpose.CHECK).order_by("-at"), _OF_THE_MODEL)
        return f"own_{refused.failure}" if refused else ""
    if not is_configured():
        return "model_unset"
    if not allowed.has_allowance:
        return "no_allowance"
    if limit := used_up(allowed, for_a_reply=True):
        return limit
    return refused.failure if (refused := refusal_of_the_operators_key()) else ""


def refusal_of_the_operators_key() -> Usage | None:
    """All workspaces share the key, so the latest call of any of them speaks for it."""
    with scopes_disabled():
        newest = Subquery(Usage.objects.order_by("-id").values("id")[:1])
        calls = Usage.objects.filter(id__gt=newest - CALLS_LOOKED_AT, own_key=False, model=settings.REPLY_MODEL)
        refused = _refused(calls.exclude(purpose__in=_ON_OTHER_KEYS).order_by("-id"), _OF_THE_KEY + _OF_THE_MODEL)
    with suppress(RedisError):
        if refused and refused.id == cache.get(MENDED):
            return None
    return refused


def _refused(calls: QuerySet[Usage], refusals: tuple[str, ...]) -> Usage | None:
    """The latest call, if it was refused. An outage says nothing about a key or a model, so it is passed over."""
    latest = calls.filter(failure__in=["", *refusals]).first()
    return latest if latest and latest.failure else None
