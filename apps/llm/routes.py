"""Whose key, which provider and which model a call goes to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django_scopes import scope

from apps.billing.allowance import Gauge, gauges_of
from apps.billing.entitlements import Entitlements
from apps.billing.models import Purpose
from apps.llm.models import Assignment, Duty
from apps.llm.setup import can_search_the_web, is_same_server

SWITCHED_OFF = "none"  # The value of EMBEDDING_MODEL or TRANSCRIPTION_MODEL that turns the feature off.

_DUTIES = dict.fromkeys((Purpose.REPLY, Purpose.TOOLS, Purpose.PHOTOS, Purpose.TRANSCRIPTION), Duty.REPLIES)
_DUTIES[Purpose.CARDS] = Duty.CARDS


@dataclass(frozen=True)
class SavedKey:
    """A workspace's stored key, as it was when a call began."""

    workspace_id: UUID
    id: UUID
    saved_at: datetime
    refusal: str


@dataclass(frozen=True)
class Route:
    base_url: str
    key: str = field(repr=False)
    model: str
    own_key: bool = False
    moved: bool = False  # The provider's server has changed since the key was saved, so no call may be made.
    effort: str = ""  # How hard the model should reason. If empty, the provider decides.
    saved: SavedKey | None = field(default=None, compare=False)  # The key that the call's outcome speaks for.

    @property
    def is_on(self) -> bool:
        return self.model.lower() != SWITCHED_OFF


def route_for(workspace_id: UUID, purpose: Purpose, allowed: Entitlements | None = None) -> Route:
    """The workspace's own provider if it has a model for the purpose, and otherwise the operator's."""
    duty = _DUTIES.get(purpose, Duty.BACKGROUND)
    may_have_own_keys = allowed is None or allowed.may_have_own_keys
    if may_have_own_keys and (route := _own_route(workspace_id, duty, purpose)):
        return replace(route, effort=effort_for(duty))
    if purpose == Purpose.EMBEDDING:
        return Route(settings.EMBEDDING_BASE_URL, settings.EMBEDDING_API_KEY, settings.EMBEDDING_MODEL)
    if purpose == Purpose.TRANSCRIPTION:
        return Route(settings.TRANSCRIPTION_BASE_URL, settings.TRANSCRIPTION_API_KEY, settings.TRANSCRIPTION_MODEL)
    return operators_route(duty)


def operators_route(duty: Duty) -> Route:
    return Route(settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, operators_model(duty), effort=effort_for(duty))


def _own_route(workspace_id: UUID, duty: Duty, purpose: Purpose) -> Route | None:
    models = {
        Purpose.EMBEDDING: "key__provider__embedding_model",
        Purpose.TRANSCRIPTION: "key__provider__transcription_model",
    }
    with scope(workspace=workspace_id):
        assigned = Assignment.objects.filter(duty=duty, key__provider__offered=True)
    columns = ("key__provider__base_url", "key__address", "key__secret", models.get(purpose, "model"))
    for url, saved_for, key, model, *saved in assigned.values_list(*columns, "key", "key__saved_at", "key__refusal"):
        if model:
            route = own_route(url, key, model, saved_for=saved_for)
            # A key may be good for chat alone, so other kinds of call do not speak for it.
            return route if purpose in models else replace(route, saved=SavedKey(workspace_id, *saved))
    return None


def own_route(address: str, key: str, model: str, *, saved_for: str) -> Route:
    moved = not is_same_server(saved_for, address)
    return Route(address, "" if moved else key, model, own_key=True, moved=moved)


def operators_model(duty: Duty) -> str:
    return str(settings.REPLY_MODEL if duty == Duty.REPLIES else settings.BACKGROUND_MODEL)


def effort_for(duty: Duty) -> str:
    efforts = {
        Duty.REPLIES: settings.REPLY_REASONING_EFFORT,
        Duty.BACKGROUND: settings.BACKGROUND_REASONING_EFFORT,
        Duty.CARDS: settings.CARDS_REASONING_EFFORT,
    }
    return "" if efforts[duty] == "default" else str(efforts[duty])


def assignments() -> dict[Duty, Assignment]:
    """The workspace's duties that are done on its own keys."""
    rows = Assignment.objects.filter(key__provider__offered=True).select_related("key__provider").defer("key__secret")
    return {Duty(row.duty): row for row in rows}


def is_low_on_tokens(route: Route, allowed: Entitlements) -> bool:
    """Whether bulk work must wait, because the last fifth of the month's tokens is kept for replies."""
    return not route.own_key and gauges_of(allowed)[1].is_low


def metered_gauges(gauges: Sequence[Gauge]) -> list[Gauge]:
    """The gauges whose limits still apply, because some duty that they count runs on the operator's key."""
    own = assignments().keys() if gauges else set()
    stops = {"replies": {Duty.REPLIES}, "tokens": set(Duty)}
    return [gauge for gauge in gauges if stops[gauge.name] - own]


def purposes_left_to_the_service(workspace_id: UUID) -> list[str]:
    """The names of the work that an own provider may lack, and that now counts against the allowance."""
    routes = {purpose: route_for(workspace_id, purpose) for purpose in (Purpose.TRANSCRIPTION, Purpose.EMBEDDING)}
    left = [purpose for purpose, route in routes.items() if route.is_on and not route.own_key]
    return [str(purpose.label) for purpose in left + [Purpose.WEB_SEARCH] * can_search_the_web()]
