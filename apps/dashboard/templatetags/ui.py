"""The small parts that every page is built from."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import template
from django.template.context import RequestContext
from django.templatetags.static import static
from django.urls import reverse
from django.utils import dateformat, timezone
from django.utils.formats import number_format
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.accounts.models import Member
from apps.attention import inbox
from apps.billing.money import money
from apps.bots.links import address_of
from apps.chats.zones import zone_label
from apps.core.diffs import diff as pieces_between
from apps.core.mail import mail_is_set_up
from apps.core.text import one_line
from apps.dashboard.charts import Chart
from apps.dashboard.markdown import as_html, as_in_a_chat, as_words
from apps.memory.inspection import Row
from apps.schedules.models import Schedule
from apps.schedules.wording import moment_in_words, timing_in_words
from apps.search.terms import terms_of

register = template.Library()
register.filter("deep_link", address_of)
register.filter(zone_label)
register.filter(one_line)
register.filter(as_html)
register.filter(as_words)
register.filter(as_in_a_chat)
register.simple_tag(mail_is_set_up)

LONGEST_CELL = 120
SHOWN_METADATA = 5
_TAGS = {"same": "span", "removed": "del", "added": "ins"}


@register.inclusion_tag("dashboard/parts/action.html", takes_context=True)
def action(
    context: RequestContext,
    label: str,
    route: str,
    *arguments: Any,
    look: str = "link",
    icon: str = "",
    confirm: str = "",
    **values: Any,
) -> dict[str, Any]:
    """A button that posts `values` to a route. With an icon, the label is only the button's accessible name."""
    button = {"label": label, "look": look, "icon": icon, "confirm": confirm}
    return {"address": reverse(route, args=arguments), "given": values, "csrf_token": context["csrf_token"], **button}


@register.inclusion_tag("dashboard/parts/field.html")
def field(bound: Any, help_text: str = "") -> dict[str, Any]:
    return {"field": bound, "help": help_text or bound.help_text}


@register.simple_tag
def tab_link(label: str, name: str, current: str, route: str, *arguments: Any, count: int = 0) -> SafeString:
    state = "page" if name == current else "false"
    badge = format_html(' <span class="badge warning">{}</span>', count) if count else ""
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', reverse(route, args=arguments), state, label, badge)


@register.inclusion_tag("dashboard/parts/sorter.html", takes_context=True)
def sorter(context: RequestContext, label: str, key: str) -> dict[str, Any]:
    """A table's heading that sorts by its column, and the other way round if it already does."""
    order = {key: "ascending", f"-{key}": "descending"}.get(context["sort"], "none")
    then = f"-{key}" if order == "ascending" else key
    return {"label": label, "order": order, "then": then, "kept": context.request.GET}


@register.simple_tag
def open_items(member: Member) -> int:
    with scope(workspace=member.workspace_id):  # An error page is rendered outside its view's scope.
        return inbox.items().count()


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("dashboard/icons.svg"), name
    )


@register.simple_tag
def diff(old: str | None, new: str | None) -> SafeString:
    pieces = pieces_between(old or "", new or "")
    return format_html_join("", "<{0}>{1}</{0}>", ((_TAGS[piece.change], piece.text) for piece in pieces))


@register.filter
def at(mapping: Mapping[Any, Any] | None, key: Any) -> Any:
    return mapping.get(key) if mapping else None


@register.filter(expects_localtime=True)
def dated(day: date | None, form: str) -> str:
    """Like Django's `date` filter, but adds the year after the month's name unless it is the current year."""
    if not day:
        return ""
    return dateformat.format(day, form if day.year == timezone.localdate().year else re.sub("[EFMb]", r"\g<0> Y", form))


@register.filter
def figure(number: float) -> str:
    """A number with the language's digit grouping, and fewer decimals the larger it is."""
    rounded = round(number, 2 if abs(number) < 100 else 1 if abs(number) < 1000 else 0)
    return number_format(int(rounded) if rounded == int(rounded) else rounded, force_grouping=True)


@register.filter
def charted(number: float, chart: Chart) -> str:
    return money(number) if chart.dollars else figure(number)


@register.filter
def place(row: Row) -> str:
    """The query string that identifies a row's slot in memory."""
    parts = {"label": row.key, "subject": row.slot.subject, "day": row.day}
    return urlencode({name: str(value) for name, value in parts.items() if value})


@register.filter
def shortened(text: str) -> str:
    """A faster `truncatechars`, which walks every character and slows a table of hundreds of cells."""
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"


@register.filter
def marked(text: str, terms: Collection[str]) -> SafeString:
    """The text with the words that match the search terms highlighted, in any inflection."""
    pieces = re.split(r"([^\W_]+)", text) if terms else [text]
    found = (format_html("<mark>{}</mark>", p) if terms and {*terms_of(p)} & {*terms} else p for p in pieces)
    return format_html_join("", "{}", ((piece,) for piece in found))


@register.filter
def pairs(metadata: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    shown = list((metadata or {}).items())[:SHOWN_METADATA]
    return [(name, one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)) for name, one in shown]


@register.filter
def listed(labels: Iterable[str]) -> str:
    """Join labels with commas. Unlike the `join` filter, this leaves escaping to whatever shows the text."""
    return ", ".join(labels)


@register.filter
def timing(schedule: Schedule) -> str:
    return _in_its_zone(timing_in_words(schedule.timing, _zone_of(schedule)), schedule)


@register.filter
def moment_of(schedule: Schedule, moment: datetime) -> str:
    return _in_its_zone(moment_in_words(moment, _zone_of(schedule)), schedule)


def _zone_of(schedule: Schedule) -> ZoneInfo:
    return ZoneInfo((schedule.chat and schedule.chat.time_zone) or schedule.bot.time_zone)


def _in_its_zone(words: str, schedule: Schedule) -> str:
    """Append the schedule's time zone if it differs from the bot's, which the rest of the page uses."""
    return words if _zone_of(schedule) == schedule.bot.zone else f"{words} ({zone_label(_zone_of(schedule))})"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 120:
        return _("%(seconds)s s") % {"seconds": figure(seconds)}
    if seconds < 7200:
        return _("%(minutes)s min") % {"minutes": round(seconds / 60)}
    return _("%(hours)s h") % {"hours": round(seconds / 3600)}
