"""Making and changing alerts, for the web admin and the API alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.attention.models import Alert
from apps.billing.entitlements import require_plus
from apps.bots.access import lock_bot
from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss, report
from apps.core.errors import Refusal
from apps.core.text import one_line
from apps.memory.people import Test, check_test, heading_called, headings_of

MOST_OF_A_BOT = 30
MOST_IN_PROSE = 10  # Each goes into every memory update.


def alerts_of(bot: Bot) -> QuerySet[Alert]:
    return Alert.objects.filter(bot=bot).order_by("created_at")


def with_headings(bot: Bot, alerts: Iterable[Alert]) -> list[Alert]:
    headings, listed = headings_of(bot), list(alerts)
    for alert in listed:
        alert.heading = heading_called(alert.field, headings)
    return listed


def create_alert(*, bot: Bot, values: Mapping[str, Any]) -> Alert:
    require_plus(bot.workspace)
    return _save(Alert(workspace_id=bot.workspace_id, bot=bot), values)


def add_starter_alerts(bot: Bot, alerts: Sequence[Mapping[str, str]]) -> None:
    """A template names a field by its label. The owner may have removed it before saving."""
    keys = {heading.label: heading.key for heading in headings_of(bot)}
    for values in alerts:
        if "field" not in values or values["field"] in keys:
            field = {"field": keys[values["field"]]} if "field" in values else {}
            _save(Alert(workspace_id=bot.workspace_id, bot=bot), {**values, **field})


def edit_alert(*, alert: Alert, values: Mapping[str, Any]) -> Alert:
    """Giving a condition drops the test, and giving a field drops the condition."""
    require_plus(alert.bot.workspace)
    if values.get("condition") and not values.get("field"):
        alert.field = alert.test = alert.value = ""
    elif values.get("field"):
        alert.condition = ""
    return _save(alert, values)


@transaction.atomic
def delete_alert(*, alert: Alert) -> None:
    for locked in Alert.objects.filter(id=alert.id).select_for_update():  # It may be firing just now.
        locked.delete()
    _report_removed_fields(alert.bot)


def follow_fields(bot: Bot, changed: Collection[str]) -> None:
    if "memory_prompt" in changed:
        _report_removed_fields(bot)


@transaction.atomic
def _save(alert: Alert, values: Mapping[str, Any]) -> Alert:
    for name, value in values.items():
        setattr(alert, name, one_line(value))
    others = alerts_of(lock_bot(alert.bot)).exclude(id=alert.id)
    _check(alert)
    if others.count() >= MOST_OF_A_BOT:
        raise Refusal(_("A bot can have at most %(most)d alerts.") % {"most": MOST_OF_A_BOT})
    if alert.condition and others.exclude(condition="").count() >= MOST_IN_PROSE:
        detail = _("A bot can have at most %(most)d alerts in words. Join two, or use a test on a field.")
        raise Refusal(detail % {"most": MOST_IN_PROSE}, field="condition")
    alert.save()
    _report_removed_fields(alert.bot)
    return alert


def _check(alert: Alert) -> None:
    if bool(alert.condition) == bool(alert.field):
        raise Refusal(_("Give either a condition in words, or a field with its test."), field="condition")
    if alert.condition:
        if alert.test or alert.value:
            raise Refusal(_("A test and a value go with a field, not with a condition in words."), field="test")
        return
    check_test(headings_of(alert.bot), alert.field, alert.test, alert.value)
    if not alert.test:
        raise Refusal(_("Choose how the field is tested."), field="test")
    if alert.test in (Test.FILLED, Test.EMPTY):
        alert.value = ""


def _report_removed_fields(bot: Bot) -> None:
    broken = alerts_of(bot).exclude(field__in=["", *(heading.key for heading in headings_of(bot))])
    if titles := list(broken.values_list("title", flat=True)):
        report(bot, Problem.Area.ATTENTION, "alert_field_removed", ", ".join(titles))
    else:
        dismiss(bot, cause="alert_field_removed")
