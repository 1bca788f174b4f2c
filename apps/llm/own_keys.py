"""A workspace's own keys, and which duties they do. Nothing is saved until its provider has accepted it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.accounts.roles import require
from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.core.errors import Conflict, Refusal
from apps.core.jobs.enqueue import run_waiting_jobs_now
from apps.llm.client import check_route
from apps.llm.errors import ModelError, Outage
from apps.llm.models import Assignment, Duty, OwnKey, Provider
from apps.llm.readiness import obstacle_to_replies
from apps.llm.refusals import note_outcome
from apps.llm.routes import SavedKey, assignments, own_route
from apps.llm.signals import key_works

LONGEST_KEY = 500
LONGEST_MODEL = 200
# People paste a key with its prefix, such as `export OPENAI_API_KEY=` or `Bearer`.
_LEAD = r"(?:export\s+)?[A-Z_]+_KEY\s*=\s*|(?:Authorization:\s*)?Bearer\s+"
_PASTED = re.compile(rf"""(?:{_LEAD})?["']?([!#-&(-~]{{8,}})["']?""")
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff]")


class ProviderIsDown(Refusal):
    code = "provider_unreachable"


@dataclass(frozen=True)
class ModelChoice:
    """The provider and model chosen for a duty. An empty `model` means the provider's default."""

    provider: Provider
    model: str = ""


def offered_providers() -> QuerySet[Provider]:
    return Provider.objects.filter(offered=True).order_by("id")


def own_keys() -> QuerySet[OwnKey]:
    return OwnKey.objects.select_related("provider").order_by("provider_id")


def save_key(*, by: Member, provider: Provider, key: str, model: str = "") -> OwnKey:
    """Checks and saves a provider's key, and its model if given. A workspace's first key is assigned to every duty."""
    require(by, Member.Role.OWNER)
    if not (found := _PASTED.fullmatch(_INVISIBLE.sub("", key).strip())):
        detail = _("This is not an API key. A key is one long word of Latin letters and digits.")
        raise Refusal(detail, field="key", code="bad_key")
    in_use = {duty: row.model for duty, row in assignments().items() if row.key.provider == provider}
    secret, tested = found[1], model or next(iter(in_use.values()), provider.model)
    _check(by, provider, OwnKey(secret=secret, address=provider.base_url), tested, key_field="key", model_field="model")
    with transaction.atomic():
        first = not own_keys().filter(provider__offered=True).exists()
        values = {"secret": secret, "ending": secret[-4:], "address": provider.base_url, "saved_by": by}
        values |= {"refusal": "", "refused_at": None, "refusal_told_at": None}
        stored, _made = OwnKey.objects.update_or_create(workspace=by.workspace, provider=provider, defaults=values)
        for duty in Duty if first else in_use if model else ():
            _assign(duty, stored, tested)
    _go_on(by)
    return stored


def recheck_key(*, by: Member, key: OwnKey) -> None:
    """Raises unless the provider takes the key again, as it does once its balance is topped up."""
    require(by, Member.Role.OWNER)
    model = next((row.model for row in assignments().values() if row.key_id == key.id), key.provider.model)
    _check(by, key.provider, key, model, key_field="", model_field="")
    note_outcome(SavedKey(key.workspace_id, key.id, key.saved_at, key.refusal), "")
    _go_on(by)


def remove_key(*, by: Member, key: OwnKey) -> None:
    """Deletes the key. The duties that it was assigned to go back to the operator's key."""
    require(by, Member.Role.OWNER)
    key.delete()
    _go_on(by)


def assign(*, by: Member, choices: Mapping[Duty, ModelChoice | None]) -> None:
    """Sets each duty's provider and model; None means the operator's key. Duties that are left out stay unchanged."""
    require(by, Member.Role.OWNER)
    keys, chosen = {key.provider: key for key in own_keys()}, {}
    checked = {(row.key_id, row.model) for row in assignments().values()}
    for duty, choice in choices.items():
        if choice is None:
            continue
        if (key := keys.get(choice.provider)) is None:
            detail = _("Save a key for %(provider)s first.") % {"provider": choice.provider.name}
            raise Refusal(detail, field=duty, code="no_key")
        chosen[duty] = key, (model := choice.model or choice.provider.model)
        if (key.id, model) not in checked:
            _check(by, choice.provider, key, model, key_field=duty, model_field=duty)
            checked.add((key.id, model))
            note_outcome(SavedKey(key.workspace_id, key.id, key.saved_at, key.refusal), "")
    with transaction.atomic():
        if not {key.id for key, _model in chosen.values()} <= {key.id for key in OwnKey.objects.select_for_update()}:
            raise Conflict(_("That key has just been removed."))
        Assignment.objects.filter(duty__in=choices.keys() - chosen.keys()).delete()
        for duty, (key, model) in chosen.items():
            _assign(duty, key, model)
    _go_on(by)


def _go_on(by: Member) -> None:
    run_waiting_jobs_now(by.workspace_id)
    if not obstacle_to_replies(entitlements_of(by.workspace)):
        key_works.send(OwnKey, workspace_id=by.workspace_id)


def _assign(duty: Duty, key: OwnKey, model: str) -> None:
    Assignment.objects.update_or_create(workspace_id=key.workspace_id, duty=duty, defaults={"key": key, "model": model})


def _check(by: Member, provider: Provider, key: OwnKey, model: str, *, key_field: str, model_field: str) -> None:
    if key.secret in model:  # A model's name is stored and shown unencrypted, so it must not contain the key.
        raise Refusal(_("This is the key. Put the model's name here."), field=model_field, code="bad_model")
    route = own_route(provider.base_url, key.secret, model, saved_for=key.address)
    try:
        check_route(Caller(by.workspace, None, None, Purpose.CHECK), route)
    except ModelError as error:
        names = {"provider": provider.name, "model": model, "detail": error.detail or error.cause}
        if isinstance(error, Outage):
            raise ProviderIsDown(_("%(provider)s did not answer, so nothing was checked. Try again.") % names) from None
        detail, field, code = {
            "own_model_key": (_("%(provider)s does not accept this key."), key_field, "bad_key"),
            "own_model_quota": (_("This key's balance at %(provider)s is used up."), key_field, "bad_key"),
            "own_model_region": (
                _("%(provider)s refuses calls from this service's country or network, whatever the key."),
                key_field,
                "provider_region",
            ),
            "own_model_missing": (_("%(provider)s has no model “%(model)s” for this key."), model_field, "bad_model"),
            "own_model_moved": (_("%(provider)s has a new address. Save its key again."), key_field, "bad_key"),
            "limit_suspended": (_("This workspace is suspended, so no key can be checked."), "", "suspended"),
        }.get(error.cause, (_("%(provider)s refused a call to “%(model)s”: %(detail)s"), model_field, "bad_model"))
        raise Refusal(detail % names, field=field, code=code) from None
