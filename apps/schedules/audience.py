"""A broadcast's audience: filters of the people table, which are applied anew at each occurrence."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.bots.models import Bot, Problem
from apps.bots.problems import dismiss, report
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.memory.people import Filters, Heading, State, Test, check_test, filtered, heading_called, headings_of
from apps.schedules.models import Schedule

FILTERS = tuple(one.name for one in fields(Filters) if one.name != "channel")  # Channels say which get broadcasts.
FIELD_REMOVED = "audience_field_removed"


def audience_from(bot: Bot, given: Mapping[str, Any]) -> dict[str, Any]:
    """Validates the filters. The table passes over an incomplete one, which here would reach too many people."""
    if not given:
        raise Refusal(_("Give at least one filter, or null to write to everyone."), field="audience")
    audience = {name: one_line(value) if isinstance(value, str) else value for name, value in given.items()}
    try:
        _check(audience)
        return audience | _test_in(audience, headings_of(bot))
    except Refusal as refusal:
        raise Refusal(refusal.detail, field=f"audience.{refusal.field}") from None


def _check(audience: Mapping[str, Any]) -> None:
    for name in ("q", "field"):
        if audience.get(name) == "":
            raise Refusal(_("This filter is empty. Fill it in, or leave it out."), field=name)
    if audience.get("silent_days") == 0:
        raise Refusal(_("Everyone has been silent for 0 days. Give 1 or more."), field="silent_days")
    if audience.get("state") == State.LEFT:
        raise Refusal(_("Nothing reaches those who have blocked the bot."), field="state")
    if "field" not in audience and audience.keys() & {"test", "value"}:
        raise Refusal(_("Choose the field to test."), field="field")


def _test_in(audience: Mapping[str, Any], headings: Sequence[Heading]) -> dict[str, str]:
    if "field" not in audience:
        return {}
    test, value = audience.get("test", Test.CONTAINS.value), audience.get("value", "")
    check_test(headings, audience["field"], test, value)
    if test in (Test.FILLED, Test.EMPTY) and value:
        raise Refusal(_("This test takes no value."), field="value")
    return {"test": test}


def in_the_audience(chats: QuerySet[Chat], bot: Bot, audience: Mapping[str, Any]) -> QuerySet[Chat]:
    filters = Filters(**audience)
    try:
        return filtered(chats, bot, headings_of(bot) if filters.field else [], filters)
    except Refusal:  # The field has been removed, so its test matches nobody.
        return chats.none()


def has_lost_its_field(schedule: Schedule, headings: Sequence[Heading]) -> bool:
    audience = schedule.audience or {}
    return "field" in audience and heading_called(audience["field"], headings) is None


def report_lost_fields(bot: Bot, schedules: Collection[Schedule]) -> None:
    """`schedules` are all those of the bot that test a field and have yet to be sent."""
    headings = headings_of(bot) if schedules else []
    if names := [
        shorten(one.title or one_line(one.text), 60) for one in schedules if has_lost_its_field(one, headings)
    ]:
        report(bot, Problem.Area.ATTENTION, FIELD_REMOVED, ", ".join(names))
    else:
        dismiss(bot, cause=FIELD_REMOVED)


def with_audiences(schedules: Iterable[Schedule], headings: Sequence[Heading]) -> list[Schedule]:
    """Sets what is shown about each one's audience."""
    listed = list(schedules)
    for schedule in listed:
        schedule.field_removed = has_lost_its_field(schedule, headings)
        schedule.audience_in_words = _in_words(schedule.audience or {}, headings)
    return listed


def _in_words(audience: Mapping[str, Any], headings: Sequence[Heading]) -> str:
    filters, parts = Filters(**audience), []
    if days := filters.silent_days:
        parts.append(ngettext("silent for %(n)d day", "silent for %(n)d days", days) % {"n": days})
    if filters.field:
        label = heading.label if (heading := heading_called(audience["field"], headings)) else _("A removed field")
        parts.append(f"{label} {Test(filters.test).label} {filters.value}".strip())
    if filters.state:
        parts.append(str(State(filters.state).label).lower())
    if filters.q:
        parts.append(_("found by “%(words)s”") % {"words": filters.q})
    return ", ".join(parts)
