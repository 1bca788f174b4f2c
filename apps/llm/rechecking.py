"""Asking whether the operator's key is still refused. On a quiet service, no call would show that it was mended."""

from contextlib import suppress
from datetime import timedelta

from django.core.cache import cache
from django.utils import timezone

from apps.core import standby
from apps.llm.errors import ModelError
from apps.llm.models import Duty
from apps.llm.probing import CHECK_CAP, probe_chat
from apps.llm.readiness import MENDED, refusal_of_the_operators_key
from apps.llm.routes import operators_route
from apps.llm.setup import is_configured
from apps.llm.signals import key_works

QUIET_FOR = timedelta(minutes=1)


@standby.only_when_live
def recheck_operators_key() -> None:
    refused = refusal_of_the_operators_key()
    if not (is_configured() and refused and refused.at < timezone.now() - QUIET_FOR):
        return
    # A balance may be enough for a small call only. Nothing is charged for the part of the cap that goes unused.
    cap = refused.held_tokens if refused.failure == "model_quota" else CHECK_CAP
    with suppress(ModelError):
        probe_chat(operators_route(Duty.REPLIES), cap=cap)
        cache.set(MENDED, refused.id, timeout=None)
        key_works.send(None, workspace_id=None)
